package pod

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
)

const (
	// retryInterval is how often a pod that waits for an address, a reference or a resize is retried. That needs no request.
	retryInterval = time.Second
	// admissionRetryInterval is how often a pod checks whether terminating pods have freed enough resources.
	admissionRetryInterval = 100 * time.Millisecond
)

// inputsOn returns the inputs that come from a pod's node.
func (c *Controller) inputsOn(host node.Info, pod *corev1.Pod) inputs {
	w := inputs{
		version: cmp.Or(host.Version, c.settings.Version), strict: c.settings.Strict, boot: host.BootID, bootedAt: host.BootedAt, down: !host.Ready && host.NetworkDown == "",
		sandbox: sandbox{hostIPs: host.Addresses}, orders: c.orders.get(pod.UID), desired: pod,
	}
	if !pod.Spec.HostNetwork {
		w.networkDown = host.NetworkDown
	}
	if w.strict {
		w.hasImage = func(image string) bool { return c.nodes.HasImage(host.Name, image) }
	}
	return w
}

// admit fills in why host rejects pod or its resize, and returns the pod with the resources that it has. If undecided, the pod is to wait.
func (c *Controller) admit(ctx context.Context, pod *corev1.Pod, host node.Info, w *inputs) (allocated *corev1.Pod, undecided bool, err error) {
	object := c.nodes.Cached(host.Name)
	if object == nil {
		return nil, false, workloop.ErrStale
	}
	verdict, err := c.allocations.Admit(pod, object, host.BootID)
	if err == nil && verdict.Reason != "" && !verdict.Temporary {
		// A rejection is final, and the scheduler may have seen a newer node than our cache has.
		if object, err = c.client.Nodes().Get(ctx, host.Name, metav1.GetOptions{}); err != nil {
			return nil, false, fmt.Errorf("read the node: %w", err)
		}
		verdict, err = c.allocations.Admit(pod, object, host.BootID)
	}
	for _, victim := range verdict.Victims {
		c.preempt(victim)
	}
	if w.rejection = (cause{verdict.Reason, verdict.Message}); err != nil || verdict.Reason != "" {
		return pod, verdict.Temporary, err
	}
	allocation, err := c.allocations.Resize(pod, object)
	w.resizeGranted, w.resizeRejection = allocation.Granted, cause{allocation.Reason, allocation.Message}
	return allocation.Pod, false, err
}

// prepare fills in the sandbox and missing references of an admitted pod, and reports whether it must wait for any of them.
func (c *Controller) prepare(ctx context.Context, pod *corev1.Pod, host node.Info, w *inputs) (waits bool, err error) {
	mounted := w.hasSandbox(pod)
	var unmounted string
	if !mounted {
		if unmounted, err = c.references.UnboundClaim(ctx, pod); err != nil {
			return false, err
		}
	}
	for container := range containers(pod, &pod.Status) {
		name := container.spec.Name
		if mounted && (container.running() && !container.hasNewImage() || container.role == initializer && container.succeeded()) || !w.behavior.ChecksReferences(name) {
			continue
		}
		if !mounted && unmounted == "" {
			if unmounted, err = c.references.Unmountable(ctx, pod, container.spec); err != nil {
				return false, err
			}
		}
		if missing, err := c.references.MissingEnv(ctx, pod, container.spec); err != nil {
			return false, err
		} else if missing != "" {
			if w.missing == nil {
				w.missing = map[string]string{}
			}
			w.missing[name] = missing
		}
	}
	switch {
	case unmounted != "":
		w.sandbox.problem = cause{"FailedMount", unmounted}
	case !mounted && c.settings.Attached != nil && !c.settings.Attached(pod):
		w.sandbox.pending = true
	default:
		if w.sandbox, err = c.sandbox(pod, host); err != nil {
			return false, err
		}
	}
	waits = !w.sandbox.ready() || len(w.missing) > 0
	// The runtime reports its own progress, so that needs no retry.
	if running := w.processes; running != nil && !running.Ready && w.sandbox.ready() {
		w.sandbox.pending, w.sandbox.problem = true, cause{running.Problem.Reason, running.Problem.Message}
	}
	return waits, nil
}
