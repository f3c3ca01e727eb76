package node

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// Info is what the rest of the simulator knows of a managed node. The zero
// value stands for a node that is absent or not managed.
type Info struct {
	Name string
	UID  types.UID
	// Ready is true if the node is Ready and has its address and pod ranges.
	Ready bool
	// Addresses holds the node's first InternalIP of each family.
	Addresses []netip.Addr
	// PodRanges holds at most one range per family.
	PodRanges []netip.Prefix
	// Overflows is true if the node's pod capacity is too large for any range, or for the range that the simulator chose.
	Overflows bool
	// Silent is true during an outage, when nothing is to be written for the node's Lease or pods.
	Silent bool
	// BootID is the boot id from the latest reboot fault, or empty if there has been none.
	BootID string
	// BootedAt is when that reboot began, in Unix seconds.
	BootedAt int64
	// ForcedNotReady is true while a fault, or the lack of an address or a range, keeps the node from being Ready.
	ForcedNotReady bool
	// NetworkDown, unless empty, is the message of a node that is not Ready only because it has no pod network.
	NetworkDown string
	Version     kubeletversion.Minor
}

// Managed is false for the zero Info.
func (i Info) Managed() bool { return i.Name != "" }

func (i Info) equal(other Info) bool {
	return i.Name == other.Name && i.UID == other.UID && i.Ready == other.Ready && i.Overflows == other.Overflows &&
		i.Silent == other.Silent && i.BootID == other.BootID && i.BootedAt == other.BootedAt && i.ForcedNotReady == other.ForcedNotReady &&
		i.NetworkDown == other.NetworkDown && i.Version == other.Version &&
		slices.Equal(i.Addresses, other.Addresses) && slices.Equal(i.PodRanges, other.PodRanges)
}

func infoOf(node *corev1.Node) Info {
	info := Info{
		Name: node.Name, UID: node.UID, PodRanges: podRanges(node), Version: kubeletversion.Parse(node.Status.NodeInfo.KubeletVersion),
		Silent: fault.Stored(node.Annotations, fault.SilentTypes), BootID: node.Annotations[rule.RebootedAnnotation],
	}
	pods := podCapacity(node)
	tooSmall := func(prefix netip.Prefix) bool { return prefix.Addr().BitLen()-prefix.Bits() < hostBits(pods) }
	info.Overflows = pods > maxRangePods || slices.ContainsFunc(info.PodRanges, tooSmall) && readRecord(node).OwnRange
	for _, addr := range internalIPs(node) {
		if !slices.ContainsFunc(info.Addresses, func(other netip.Addr) bool { return other.Is4() == addr.Is4() }) {
			info.Addresses = append(info.Addresses, addr)
		}
	}
	ready := findCondition(&node.Status, corev1.NodeReady)
	info.Ready = ready != nil && ready.Status == corev1.ConditionTrue && networked(node)
	info.ForcedNotReady = !info.Ready && (!networked(node) || slices.ContainsFunc(fault.NotReadyTypes, func(t fault.Type) bool { return node.Annotations[t.Annotation()] != "" }))
	if ready != nil && ready.Status == corev1.ConditionFalse && networked(node) && strings.HasPrefix(ready.Message, networkNotReady) {
		info.NetworkDown = ready.Message
	}
	if info.BootID != "" {
		info.BootedAt = readRecord(node).RebootedAt
	}
	return info
}

func networked(node *corev1.Node) bool {
	return hasPodRanges(node) && hasAddress(&node.Status, corev1.NodeInternalIP)
}

func internalIPs(node *corev1.Node) []netip.Addr {
	var addrs []netip.Addr
	for _, address := range node.Status.Addresses {
		// The API accepts any text as an address.
		if addr, err := netip.ParseAddr(address.Address); err == nil && address.Type == corev1.NodeInternalIP {
			addrs = append(addrs, addr.Unmap().WithZone(""))
		}
	}
	return addrs
}

func podCapacity(node *corev1.Node) int64 {
	capacity, hasCapacity := node.Status.Capacity[corev1.ResourcePods]
	allocatable, hasAllocatable := node.Status.Allocatable[corev1.ResourcePods]
	if !hasCapacity && !hasAllocatable {
		return defaultPods
	}
	return max(capacity.Value(), allocatable.Value())
}
