//go:build linux

package main

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apitest "k8s.io/cri-api/pkg/apis/testing"
	kubelettypes "k8s.io/kubelet/pkg/types"
)

const forever = time.Duration(math.MaxInt64)

// program is what runs in one container, as the pod's annotations describe it in docs/reference/pods.md.
type program struct {
	pod  *corev1.Pod
	name string
}

type exit struct {
	code            int32
	reason, message string
}

func (m *machine) programOf(c *apitest.FakeContainer) program {
	pod, err := m.running.Pods(c.Labels[kubelettypes.KubernetesPodNamespaceLabel]).Get(c.Labels[kubelettypes.KubernetesPodNameLabel])
	if err != nil {
		pod = &corev1.Pod{}
	}
	return program{pod, c.Metadata.Name}
}

func (p program) regular() bool {
	return slices.ContainsFunc(p.pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == p.name })
}

func (p program) setting(name string) string {
	own, shared := p.pod.Annotations[annotationPrefix+name+"."+p.name], p.pod.Annotations[annotationPrefix+name]
	if !p.regular() && (name == "run-time" || name == "exit-code") {
		return own
	}
	return cmp.Or(own, shared)
}

func (p program) fault(kind string) bool {
	return p.regular() && p.pod.Annotations[annotationPrefix+"fault."+kind] != ""
}

func (p program) duration(name string, otherwise time.Duration) time.Duration {
	if p.setting(name) == "forever" {
		return forever
	}
	if parsed, err := time.ParseDuration(p.setting(name)); err == nil {
		return parsed
	}
	return otherwise
}

func (p program) unready() bool { return p.setting("never-ready") == "true" || p.fault("not-ready") }

func (p program) memory() int64 {
	amount := resource.MustParse(cmp.Or(p.setting("usage-memory"), "1Mi"))
	return amount.Value()
}

// exitAt says whether the program has ended by the given age, and how. The kernel ends one that passes its memory limit.
func (p program) exitAt(age time.Duration, memoryLimit int64) (exit, bool) {
	switch {
	case p.fault("oom"):
		return exit{137, "OOMKilled", "simulated fault: oom"}, true
	case p.fault("crash"):
		return exit{1, "Error", "simulated fault: crash"}, true
	case memoryLimit > 0 && p.memory() > memoryLimit:
		return exit{code: 137, reason: "OOMKilled"}, true
	}
	code, _ := strconv.ParseInt(p.setting("exit-code"), 10, 32) // It is 0 if unset.
	how, runTime := exit{code: int32(code), reason: "Error"}, time.Duration(0)
	if code == 0 {
		how.reason = "Completed"
		if !slices.ContainsFunc(p.pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == p.name && !isSidecar(c) }) {
			runTime = forever
		}
	}
	return how, age >= p.duration("run-time", runTime)
}

func isSidecar(c corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// shown reports whether the pod's status has a run of the program.
func (p program) shown(id string) bool {
	status := p.pod.Status
	return slices.ContainsFunc(slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses),
		func(c corev1.ContainerStatus) bool {
			return c.State.Running != nil && strings.HasSuffix(c.ContainerID, "://"+id)
		})
}
