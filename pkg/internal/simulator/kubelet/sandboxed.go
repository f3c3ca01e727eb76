package kubelet

import (
	"context"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// isSandboxed reports whether a container really runs, has run, or will once it starts. kwok's kinds do not apply to it.
func (o Options) isSandboxed(pod *corev1.Pod, container string) bool {
	if o.Containers == nil {
		return false
	}
	status, _ := statusOf(pod, container)
	if kubestatus.InSandbox(status) || len(runsOf(status)) > 0 {
		return kubestatus.InSandbox(status)
	}
	return slices.ContainsFunc(slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers), func(spec corev1.Container) bool {
		return spec.Name == container && o.Containers.Runs(spec.Image)
	})
}

// countSandboxed counts a pod's containers of each sort, without init containers that have ended.
func (o Options) countSandboxed(pod *corev1.Pod) (sandboxed, simulated int) {
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		status, _ := statusOf(pod, container.Name)
		switch {
		case status.State.Terminated != nil && slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container.Name }):
		case o.isSandboxed(pod, container.Name):
			sandboxed++
		default:
			simulated++
		}
	}
	return sandboxed, simulated
}

// requireRunning fails before the connection is upgraded, where a client shows the message best.
func requireRunning(pod *corev1.Pod, container string) error {
	if status, _ := statusOf(pod, container); status.State.Running == nil {
		// Clients match a kubelet's first three words.
		return fmt.Errorf("container not found (%q), as it is not running; see kubectl describe pod %s", container, pod.Name)
	}
	return nil
}

func (o Options) sandboxedExec(pod *corev1.Pod, container string, args []string) process {
	return func(ctx context.Context, streams podruntime.Streams) (int, error) {
		return o.Containers.Exec(ctx, pod.UID, container, args, streams)
	}
}

func (o Options) sandboxedAttach(pod *corev1.Pod, container string) process {
	return func(ctx context.Context, streams podruntime.Streams) (int, error) {
		return 0, o.Containers.AttachTo(ctx, pod.UID, container, streams)
	}
}

// toSandbox returns an error only if it could not connect.
func (f forwarder) toSandbox(port int32, data io.ReadWriter) error {
	if port < 1 || port > 65535 {
		return fmt.Errorf("%d is not a port", port)
	}
	server, err := f.Containers.DialPod(f.stream.ctx, f.stream.pod.Load().UID, uint16(port))
	if err != nil {
		return fmt.Errorf("cannot connect to port %d on the pod's loopback: %w", port, err)
	}
	client := newForwarded(f.stream, data)
	defer client.end()
	client.join(server)
	return nil
}
