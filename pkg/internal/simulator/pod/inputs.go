package pod

import (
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

// admit says why host rejects pod. If undecided, the pod is to wait.
func (c *Controller) admit(ctx context.Context, pod *corev1.Pod) (refusal cause, undecided bool, err error) {
	host := c.nodes.Cached(pod.Spec.NodeName)
	if host == nil {
		return cause{}, false, workloop.ErrStale
	}
	if refusal, undecided, err = c.allocations.admit(pod, host); refusal == (cause{}) || undecided {
		return refusal, undecided, err
	}
	// A rejection is final, and the scheduler may have seen a newer node than our cache has.
	if host, err = c.client.Nodes().Get(ctx, host.Name, metav1.GetOptions{}); err != nil {
		return cause{}, false, fmt.Errorf("read the node: %w", err)
	}
	return c.allocations.admit(pod, host)
}

// prepare fills in the resize result, sandbox and missing references of
// an admitted pod, and reports whether it must wait for any of them.
func (c *Controller) prepare(ctx context.Context, pod *corev1.Pod, host node.Info, w *inputs) (waits bool, err error) {
	if cached := c.nodes.Cached(host.Name); cached != nil && resizing(pod) {
		if w.resizeRejection, err = c.allocations.resize(pod, cached); err != nil {
			return false, err
		}
	}
	hasSandbox := pod.Status.PodIP != ""
	var unmounted string
	for container := range containers(pod, &pod.Status) {
		name := container.spec.Name
		if container.running() || container.role == initializer && container.succeeded() || !w.behavior.ChecksReferences(name) {
			continue
		}
		if !hasSandbox && unmounted == "" {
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
	if unmounted != "" {
		w.sandbox = sandbox{hostIPs: host.Addresses, problem: cause{"FailedMount", unmounted}}
	} else if w.sandbox, err = c.sandbox(pod, host); err != nil {
		return false, err
	}
	waits = w.sandbox.problem != cause{} || w.resizeRejection != cause{} || len(w.missing) > 0
	// The runtime reports its own progress, so that needs no retry.
	if running := w.processes; running != nil && !running.Ready && w.sandbox.problem == (cause{}) {
		w.sandbox.pending, w.sandbox.problem = true, cause{running.Problem.Reason, running.Problem.Message}
	}
	return waits, nil
}
