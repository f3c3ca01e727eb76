package admission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/node/util/sysctl"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
)

// criticalPriority is that of system-cluster-critical.
const criticalPriority = 2_000_000_000

// safeSysctls are those that every kubelet allows.
var safeSysctls = []string{
	"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports", "net.ipv4.ip_unprivileged_port_start",
	"net.ipv4.ping_group_range", "net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes",
	"net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_notsent_lowat", "net.ipv4.tcp_rmem", "net.ipv4.tcp_slow_start_after_idle",
	"net.ipv4.tcp_syncookies", "net.ipv4.tcp_wmem",
}

// Critical reports whether a kubelet admits pod under pressure, preempts others for it, and never evicts it.
func Critical(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror || schedulinghelper.PodPriority(pod) >= criticalPriority
}

func checkBeforeFit(pod *corev1.Pod, node *corev1.Node, strict bool) Refusal {
	var pressure Refusal
	// A kubelet admits its pods again before it has measured anything.
	if !Accepted(pod) {
		pressure = checkPressure(pod, node)
	}
	return cmp.Or(pressure, checkSysctls(pod, node, strict), checkOS(pod, node), checkGroups(pod, node))
}

func checkPressure(pod *corev1.Pod, node *corev1.Node) Refusal {
	var pressures []corev1.NodeConditionType
	for _, condition := range node.Status.Conditions {
		if kind := condition.Type; condition.Status == corev1.ConditionTrue &&
			(kind == corev1.NodeMemoryPressure || kind == corev1.NodeDiskPressure || kind == corev1.NodePIDPressure) {
			pressures = append(pressures, kind)
		}
	}
	if len(pressures) == 0 || Critical(pod) {
		return Refusal{}
	}
	if len(pressures) == 1 && pressures[0] == corev1.NodeMemoryPressure {
		taint := &corev1.Taint{Key: corev1.TaintNodeMemoryPressure, Effect: corev1.TaintEffectNoSchedule}
		if pod.Status.QOSClass != corev1.PodQOSBestEffort || schedulinghelper.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, taint, true) {
			return Refusal{}
		}
	}
	return Refusal{"Evicted", fmt.Sprintf("The node had condition: %v. ", pressures)}
}

func checkSysctls(pod *corev1.Pod, node *corev1.Node, strict bool) Refusal {
	if pod.Spec.SecurityContext == nil {
		return Refusal{}
	}
	// That is up to a kubelet's configuration, and a Deployment would replace its refused pods without end.
	allowed, set := node.Annotations[v1alpha1.UnsafeSysctlsAnnotation]
	if !set && !strict {
		allowed = "*"
	}
	for _, setting := range pod.Spec.SecurityContext.Sysctls {
		name := sysctl.NormalizeName(setting.Name)
		allows := func(pattern string) bool {
			prefix, open := strings.CutSuffix(sysctl.NormalizeName(strings.TrimSpace(pattern)), "*")
			return prefix == name || open && strings.HasPrefix(name, prefix)
		}
		switch namespace, _, _ := sysctl.GetNamespace(name); {
		case !slices.Contains(safeSysctls, name) && !slices.ContainsFunc(strings.Split(allowed, ","), allows):
			return Refusal{"SysctlForbidden", fmt.Sprintf("forbidden sysctl: %q not allowlisted", name)}
		case namespace == sysctl.NetNamespace && pod.Spec.HostNetwork, namespace == sysctl.IPCNamespace && pod.Spec.HostIPC:
			return Refusal{"SysctlForbidden", fmt.Sprintf("forbidden sysctl: %q not allowed with host %s enabled", name, namespace)}
		}
	}
	return Refusal{}
}

func checkOS(pod *corev1.Pod, node *corev1.Node) Refusal {
	// The label comes first, as a rule or a user may change it.
	own := cmp.Or(node.Labels[corev1.LabelOSStable], node.Status.NodeInfo.OperatingSystem, "linux")
	if wanted, set := pod.Labels[corev1.LabelOSStable]; set && wanted != own {
		return Refusal{"PodOSSelectorNodeLabelDoesNotMatch", "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label"}
	}
	if pod.Spec.OS != nil && string(pod.Spec.OS.Name) != own {
		return Refusal{"PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"}
	}
	return Refusal{}
}

func checkGroups(pod *corev1.Pod, node *corev1.Node) Refusal {
	context, features := pod.Spec.SecurityContext, node.Status.Features
	if context != nil && ptr.Deref(context.SupplementalGroupsPolicy, "") == corev1.SupplementalGroupsPolicyStrict &&
		features != nil && !ptr.Deref(features.SupplementalGroupsPolicy, false) {
		return Refusal{"SupplementalGroupsPolicyNotSupported", "SupplementalGroupsPolicy=Strict is not supported in this node"}
	}
	return Refusal{}
}

func checkFeatures(pod *corev1.Pod, node *corev1.Node) Refusal {
	if resourcehelper.IsPodLevelResourcesSet(pod) && !kubeletversion.Parse(node.Status.NodeInfo.KubeletVersion).Has(kubeletversion.PodResources) {
		return Refusal{"PodLevelResourcesNotSupported", "PodLevelResources feature gate is disabled"}
	}
	if len(node.Status.DeclaredFeatures) == 0 {
		return Refusal{}
	}
	// The version only rules out features that are too old to be declared, and these calls fail only without one.
	framework := nodedeclaredfeatures.DefaultFramework
	needs, _ := framework.InferForPodScheduling(&nodedeclaredfeatures.PodInfo{Spec: &pod.Spec, Status: &pod.Status}, version.MajorMinor(1, 0))
	if needs.IsEmpty() {
		return Refusal{}
	}
	if match, err := framework.MatchNode(needs, node); err == nil && !match.IsMatch {
		return Refusal{"PodFeatureUnsupported", "Pod requires node features that are not available: " + strings.Join(match.UnsatisfiedRequirements, ", ")}
	}
	return Refusal{}
}
