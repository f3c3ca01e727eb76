// Package kubeletversion says what a kubelet of each minor version does, with its default feature gates.
package kubeletversion

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Minor is a kubelet's minor version. The zero value is the newest.
type Minor uint

// Feature is something that kubelets do, given as the first minor version that does it by default.
type Feature Minor

// These are from the feature gates in Kubernetes' pkg/features.
const (
	Sidecars            Feature = 29
	SandboxCondition    Feature = 29
	HostIPs             Feature = 29
	SleepHook           Feature = 30
	MountStatus         Feature = 31
	RuntimeHandlers     Feature = 31
	RuntimeFeatures     Feature = 33
	UserNamespaces      Feature = 33
	Resize              Feature = 33
	ObservedGeneration  Feature = 34
	PodResources        Feature = 34
	RestartRules        Feature = 35
	ImageAccessCheck    Feature = 35
	RestartAll          Feature = 36
	PodResize           Feature = 36
	DeclaredFeatures    Feature = 36
	UserNamespaceStatus Feature = 37
)

// Parse reads a node's kubeletVersion. Text that is no version of Kubernetes, such as kwok's own, counts as the newest.
func Parse(text string) Minor {
	// This is called for every lookup of a node, and a full parser takes a regular expression.
	rest, found := strings.CutPrefix(strings.TrimPrefix(text, "v"), "1.")
	digits, _, _ := strings.Cut(rest, ".")
	minor, err := strconv.ParseUint(digits, 10, 16)
	if !found || err != nil {
		return 0
	}
	return Minor(minor)
}

// Has reports whether a kubelet of this version has a feature.
func (m Minor) Has(feature Feature) bool { return m == 0 || m >= Minor(feature) }

// Declared returns a node's status.declaredFeatures.
func (m Minor) Declared() []string {
	if !m.Has(DeclaredFeatures) {
		return nil
	}
	return []string{"InPlacePodLevelResourcesVerticalScaling", "InPlacePodVerticalScalingInitContainers", "RestartAllContainersOnContainerExits"}
}

// Sees returns pod without the fields that this version ignores. It may return pod itself.
func (m Minor) Sees(pod *corev1.Pod) *corev1.Pod {
	if m.Has(RestartAll) {
		return pod
	}
	seen := *pod
	seen.Spec.InitContainers, seen.Spec.Containers = m.seesContainers(pod, pod.Spec.InitContainers, true), m.seesContainers(pod, pod.Spec.Containers, false)
	return &seen
}

func (m Minor) seesContainers(pod *corev1.Pod, containers []corev1.Container, init bool) []corev1.Container {
	seen := make([]corev1.Container, len(containers))
	for i, c := range containers {
		rules := c.RestartPolicyRules
		c.RestartPolicyRules = nil
		for _, rule := range rules {
			if m.Has(RestartRules) && rule.Action == corev1.ContainerRestartRuleActionRestart {
				c.RestartPolicyRules = append(c.RestartPolicyRules, rule)
			}
		}
		sidecar := init && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		// The API server refuses a restart that the container's own policy forbids, so that much of it holds.
		stricter := c.RestartPolicy != nil && (*c.RestartPolicy == corev1.ContainerRestartPolicyNever ||
			*c.RestartPolicy == corev1.ContainerRestartPolicyOnFailure && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways)
		if !m.Has(RestartRules) && (!sidecar || !m.Has(Sidecars)) && !stricter {
			c.RestartPolicy = nil
		}
		if hooks := c.Lifecycle; !m.Has(SleepHook) && hooks != nil && hooks.PreStop != nil && hooks.PreStop.Sleep != nil {
			c.Lifecycle = &corev1.Lifecycle{PostStart: hooks.PostStart}
		}
		seen[i] = c
	}
	return seen
}
