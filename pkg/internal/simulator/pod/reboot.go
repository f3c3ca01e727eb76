package pod

import (
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// exitUnknown is what a runtime reports of a container that a reboot ended.
const exitUnknown = 255

// bootMark ends the id of each container that starts in a boot. The id is
// written with the restart, so a reboot restarts a container exactly once,
// whenever the simulator stops. Start times would not do: they are whole seconds.
func bootMark(boot string) string {
	if boot == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(boot))
	return fmt.Sprintf("%x", sum[:8])
}

// restartContainers restarts the running containers that are from an earlier boot.
func restartContainers(pod *corev1.Pod, status *corev1.PodStatus, boot string, at metav1.Time) {
	mark := bootMark(boot)
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range containers {
			if container := &containers[i]; container.State.Running != nil && !strings.HasSuffix(container.ContainerID, mark) {
				stop(container, exitUnknown, at)
				container.State.Terminated.Reason = "Unknown"
				container.LastTerminationState = container.State
				container.RestartCount++
				start(pod, container, boot, at)
			}
		}
	}
}
