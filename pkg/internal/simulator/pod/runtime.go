package pod

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// attachRuntime subscribes to the runtime, which outlives a restart of the simulator and may have pods that are gone.
func (c *Controller) attachRuntime(ctx context.Context) {
	if c.settings.Runtime == nil || !cache.WaitFor(ctx, "", c.listed) {
		return
	}
	existing := map[types.UID]types.NamespacedName{}
	for _, object := range c.index.List() {
		pod := object.(*corev1.Pod)
		existing[pod.UID] = types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	}
	c.settings.Runtime.Attach(func(name types.NamespacedName) { c.loop.Add(cache.NamespacedNameAsObjectName(name)) }, existing)
}

// processesOf is nil unless pod, which may be nil, has containers that really run. It removes those of an earlier pod of that name.
func (c *Controller) processesOf(key workloop.Key, pod *corev1.Pod) *processes {
	runtime := c.settings.Runtime
	if runtime == nil {
		return nil
	}
	if pod == nil {
		runtime.Prune(key.AsNamespacedName(), "")
		return nil
	}
	runtime.Prune(key.AsNamespacedName(), pod.UID)
	state := runtime.State(pod.UID)
	runs := state.Ready // A new image may have ended the pod's last process.
	for container := range containers(pod, &pod.Status) {
		runs = runs || runtime.Runs(container.spec.Image) || container.listed() && kubestatus.InSandbox(*container.ContainerStatus)
	}
	if !runs {
		return nil
	}
	return &processes{runs: runtime.Runs, State: state}
}

// loseNode ends the processes of a pod whose node is gone, and cuts off those of a node in an outage.
func (c *Controller) loseNode(pod *corev1.Pod, host node.Info) {
	if !host.Managed() {
		c.settings.Runtime.Sync(pod, podruntime.Wanted{})
	} else if host.Silent {
		c.settings.Runtime.Disconnect(pod.UID)
	}
}
