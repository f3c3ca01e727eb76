// Package node keeps Nodes as their kubelets would, and tells the rest of the
// simulator about them.
package node

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The node-lifecycle controller spends a write on these labels if they are missing.
const (
	labelOSBeta   = "beta.kubernetes.io/os"
	labelArchBeta = "beta.kubernetes.io/arch"
)

// GivenVersionAnnotation records the kubelet version that the simulator gave a node.
const GivenVersionAnnotation = "kwokctl.dev/given-kubelet-version"

// standardPods is the pod capacity of a node whose author set none.
const standardPods = 110

// Settings are the same for all nodes.
type Settings struct {
	KubeletVersion string
	KubeletPort    int32
	// NodeCIDRs and PodCIDRs are masked, and at most one per family.
	NodeCIDRs, PodCIDRs []netip.Prefix
	StatusPeriod        time.Duration
}

// Network is the outcome of allocating for a node.
type Network struct {
	// Addresses are for a node that has no InternalIP.
	Addresses []netip.Addr
	// Problem, if set, says what could not be had. It keeps the node from being Ready.
	Problem string
}

// Wanted returns node with the labels and the status that it should have at
// now, or nil if it has them. It only fills in what is absent, except in the
// conditions that a kubelet owns. The result shares the rest with node.
func Wanted(node *corev1.Node, settings Settings, network Network, now time.Time) *corev1.Node {
	wanted := *node
	wanted.Status = *node.Status.DeepCopy()
	status := &wanted.Status

	fillInfo(&status.NodeInfo, node)
	followKubeletVersion(&wanted, settings.KubeletVersion)
	wanted.Labels = labels(node, status.NodeInfo)
	fillResources(status)
	fillAddresses(status, node.Name, network.Addresses)
	port := &status.DaemonEndpoints.KubeletEndpoint.Port
	*port = cmp.Or(*port, settings.KubeletPort)
	conditions := kubeletConditions(network.Problem)
	setConditions(status, conditions, now)

	unchanged := maps.Equal(wanted.Labels, node.Labels) && equality.Semantic.DeepEqual(status, &node.Status)
	if unchanged && now.Before(NextHeartbeat(node, settings.StatusPeriod, now)) {
		return nil
	}
	setHeartbeats(status, conditions, now)
	return &wanted
}

func fillInfo(info *corev1.NodeSystemInfo, node *corev1.Node) {
	id := string(node.UID)
	info.OperatingSystem = cmp.Or(info.OperatingSystem, node.Labels[corev1.LabelOSStable], node.Labels[labelOSBeta], "linux")
	info.Architecture = cmp.Or(info.Architecture, node.Labels[corev1.LabelArchStable], node.Labels[labelArchBeta], "amd64")
	info.ContainerRuntimeVersion = cmp.Or(info.ContainerRuntimeVersion, "simulated://1.0.0")
	info.KernelVersion = cmp.Or(info.KernelVersion, "6.12.0-simulated")
	info.OSImage = cmp.Or(info.OSImage, "Simulated by kwokctl")
	info.MachineID = cmp.Or(info.MachineID, strings.ReplaceAll(id, "-", ""))
	info.SystemUUID = cmp.Or(info.SystemUUID, id)
	info.BootID = cmp.Or(info.BootID, id)
}

// followKubeletVersion keeps a node at the cluster's kubelet version through
// upgrades, unless someone else has set the version that it reports.
func followKubeletVersion(node *corev1.Node, planned string) {
	reported := &node.Status.NodeInfo.KubeletVersion
	if *reported == planned || (*reported != "" && *reported != node.Annotations[GivenVersionAnnotation]) {
		return
	}
	*reported = planned
	node.Annotations = maps.Clone(node.Annotations)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, GivenVersionAnnotation, planned)
}

func labels(node *corev1.Node, info corev1.NodeSystemInfo) map[string]string {
	labels := make(map[string]string, len(node.Labels))
	maps.Copy(labels, node.Labels)
	fill := func(key, value string) {
		if _, set := labels[key]; !set && len(validation.IsValidLabelValue(value)) == 0 {
			labels[key] = value
		}
	}
	fill(corev1.LabelHostname, hostnameLabel(node.Name))
	fill(corev1.LabelOSStable, info.OperatingSystem)
	fill(corev1.LabelArchStable, info.Architecture)
	fill(labelOSBeta, cmp.Or(labels[corev1.LabelOSStable], info.OperatingSystem))
	fill(labelArchBeta, cmp.Or(labels[corev1.LabelArchStable], info.Architecture))
	return labels
}

// hostnameLabel shortens a name that is too long for a label. It stays
// distinct, because the scheduler tells nodes apart by it.
func hostnameLabel(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:6])
	return name[:validation.LabelValueMaxLength-len(suffix)] + suffix
}

func fillResources(status *corev1.NodeStatus) {
	if status.Allocatable == nil {
		status.Allocatable = corev1.ResourceList{}
	}
	if len(status.Capacity) == 0 {
		status.Capacity = status.Allocatable.DeepCopy()
	}
	for name, standard := range map[corev1.ResourceName]string{
		corev1.ResourceCPU:              "32",
		corev1.ResourceMemory:           "256Gi",
		corev1.ResourcePods:             strconv.Itoa(standardPods),
		corev1.ResourceEphemeralStorage: "1Ti",
	} {
		if _, set := status.Capacity[name]; set {
			continue
		}
		amount, set := status.Allocatable[name]
		if !set {
			amount = resource.MustParse(standard)
		}
		status.Capacity[name] = amount
	}
	for name, amount := range status.Capacity {
		if _, set := status.Allocatable[name]; !set {
			status.Allocatable[name] = amount
		}
	}
}

func fillAddresses(status *corev1.NodeStatus, name string, addrs []netip.Addr) {
	if !hasAddress(status, corev1.NodeInternalIP) {
		for _, addr := range addrs {
			status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: addr.String()})
		}
	}
	if !hasAddress(status, corev1.NodeHostName) {
		status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: name})
	}
}

func hasAddress(status *corev1.NodeStatus, kind corev1.NodeAddressType) bool {
	return slices.ContainsFunc(status.Addresses, func(address corev1.NodeAddress) bool { return address.Type == kind })
}
