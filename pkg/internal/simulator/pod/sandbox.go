package pod

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The messages of a false PodReadyToStartContainers.
const (
	noSandbox      = "no pod sandbox exists"
	stoppedSandbox = "pod sandbox is not ready"
)

// hasSandbox reports whether the status of pod shows a sandbox that no reboot has ended.
func (w *inputs) hasSandbox(pod *corev1.Pod) bool {
	runs := false
	for c := range containers(pod, &pod.Status) {
		if c.running() && w.rebooted(c) {
			return false
		}
		runs = runs || c.running()
	}
	if was := findCondition(&pod.Status, corev1.PodReadyToStartContainers); was != nil {
		return was.Status == corev1.ConditionTrue && (runs || w.bootedAt == 0 || was.LastTransitionTime.Unix() >= w.bootedAt)
	}
	// Old kubelets and Stages write no such condition.
	for c := range containers(pod, &pod.Status) {
		if c.hasRun() && !w.rebooted(c) {
			return true
		}
	}
	return false
}

func hadSandbox(pod *corev1.Pod) bool {
	was := findCondition(&pod.Status, corev1.PodReadyToStartContainers)
	return was != nil && (was.Status == corev1.ConditionTrue || was.Message == stoppedSandbox)
}

// makeSandbox reports whether containers may start.
func (m *machine) makeSandbox() bool {
	sandbox := m.inputs.sandbox
	if sandbox.problem != (cause{}) {
		m.report(event{corev1.EventTypeWarning, "", sandbox.problem.reason, sandbox.problem.message})
	}
	rebooted := !m.hasSandbox && m.any(m.inputs.rebooted)
	if rebooted && m.pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
		return false
	}
	m.setPodIPs(sandbox.podIPs)
	if !sandbox.ready() {
		m.hasSandbox = false
		// The containers of a sandbox that went with the daemon must not go on showing as ready.
		return sandbox.pending && m.any(container.running)
	}
	if !m.hasSandbox && m.hadSandbox && m.inputs.boot != "" {
		m.note("", "SandboxChanged", "Pod sandbox changed, it will be killed and re-created.")
		if was := findCondition(&m.status, corev1.PodReadyToStartContainers); was != nil {
			was.LastTransitionTime = m.stamp
		}
	}
	m.hasSandbox, m.hadSandbox = true, true
	return true
}

func (m *machine) setPodIPs(addrs []netip.Addr) {
	if m.status.PodIP != "" || len(addrs) == 0 {
		return
	}
	for _, addr := range addrs {
		m.status.PodIPs = append(m.status.PodIPs, corev1.PodIP{IP: addr.String()})
	}
	m.status.PodIP = m.status.PodIPs[0].IP
}

// rebooted reports whether a container's latest run began in an earlier boot.
func (w *inputs) rebooted(c container) bool {
	switch {
	case w.boot == "" || !c.hasRun() || c.removed():
		return false
	case w.bootedAt == 0 || c.hasOurID():
		return !strings.HasSuffix(c.ContainerID, bootMark(w.boot))
	case c.running(): // A stage started it, so its id has no mark.
		return c.State.Running.StartedAt.Unix() <= w.bootedAt
	}
	return c.lastExit().StartedAt.Unix() <= w.bootedAt
}

// bootMark is the suffix of the id of each container that starts in a boot. The id
// is written with the restart, so a reboot restarts a container exactly once, even
// if the simulator restarts. Start times cannot tell this: they are whole seconds.
func bootMark(boot string) string {
	if boot == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(boot))
	return fmt.Sprintf("%x", sum[:8])
}
