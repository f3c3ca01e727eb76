package node

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// The node-lifecycle controller spends a write on these labels if they are missing.
const (
	labelOSBeta   = "beta.kubernetes.io/os"
	labelArchBeta = "beta.kubernetes.io/arch"
)

// AppliedVersionAnnotation records the kubelet version that the simulator set on a node.
const AppliedVersionAnnotation = rule.VersionAnnotation

// register adds a kubelet's missing labels to a node that is new to the
// simulator. It runs once, so a label that a user removes stays removed.
func (d *draft) register(sharesIDs bool) {
	if copied := d.record.Hostname; copied != "" && d.Labels[corev1.LabelHostname] == copied {
		delete(d.Labels, corev1.LabelHostname)
	}
	d.record = d.record.adoptedBy(&d.Node)
	d.record.CopiedIDs = sharesIDs
	if _, set := d.Labels[corev1.LabelHostname]; !set {
		d.record.Hostname = hostnameLabel(d.Name)
		d.Labels[corev1.LabelHostname] = d.record.Hostname
	}
	info := d.Status.NodeInfo
	fillInfo(&info, &d.Node)
	fill := func(key, value string) bool {
		if _, set := d.Labels[key]; set || len(validation.IsValidLabelValue(value)) > 0 {
			return false
		}
		d.Labels[key] = value
		return true
	}
	platform := map[string]string{}
	maps.Copy(platform, d.record.Platform)
	for key, value := range map[string]string{corev1.LabelOSStable: info.OperatingSystem, corev1.LabelArchStable: info.Architecture} {
		if fill(key, value) {
			platform[key] = value
		}
	}
	d.record.Platform = platform
	fill(labelOSBeta, cmp.Or(d.Labels[corev1.LabelOSStable], info.OperatingSystem))
	fill(labelArchBeta, cmp.Or(d.Labels[corev1.LabelArchStable], info.Architecture))
}

// fillStatus edits the status in place, and only fills in what is absent.
func (d *draft) fillStatus(settings Settings, addrs []netip.Addr) {
	if info := &d.Status.NodeInfo; d.record.CopiedIDs {
		info.MachineID, info.SystemUUID, info.BootID, d.record.CopiedIDs = "", "", "", false
	}
	fillInfo(&d.Status.NodeInfo, &d.Node)
	d.followKubeletVersion(settings.KubeletVersion)
	d.declareFeatures()
	d.publishEndpoint(settings, addrs)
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
func (d *draft) followKubeletVersion(planned string) {
	reported := &d.Status.NodeInfo.KubeletVersion
	if *reported != planned && (*reported == "" || *reported == d.Annotations[AppliedVersionAnnotation]) {
		*reported, d.Annotations[AppliedVersionAnnotation] = planned, planned
	}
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

func hasAddress(status *corev1.NodeStatus, kind corev1.NodeAddressType) bool {
	return slices.ContainsFunc(status.Addresses, func(address corev1.NodeAddress) bool { return address.Type == kind })
}

const byMachineID = "machine id"

func machineIDOf(node *corev1.Node) ([]string, error) {
	if id := node.Status.NodeInfo.MachineID; id != "" {
		return []string{id}, nil
	}
	return nil, nil
}

// sharesIDs reports whether another node has the same machine id, as a clone and its original do.
func (c *Controller) sharesIDs(node *corev1.Node) bool {
	names, _ := c.index.IndexKeys(byMachineID, node.Status.NodeInfo.MachineID) // It fails only for an unknown index.
	return len(names) > 1
}
