package drain

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// RemoveLeftovers fails and deletes the pods of a node that is gone. Kubernetes' pod garbage collector does the same,
// but only after about a minute, and never if a new node has taken the name. It returns workloop.ErrStale if the node exists.
func (d *Drainer) RemoveLeftovers(ctx context.Context, node string) error {
	pods := d.podsOn(node, isLeftover)
	if len(pods) == 0 {
		return nil
	}
	// The cache of pods may be ahead of the caller's cache of nodes.
	if _, err := d.client.Nodes().Get(ctx, node, metav1.GetOptions{}); err == nil {
		return workloop.ErrStale
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	var first error
	for _, pod := range pods {
		switch err := d.remove(ctx, pod); {
		case err == nil, apierrors.IsNotFound(err), first != nil:
		case apierrors.IsConflict(err):
			first = workloop.ErrStale
		default:
			first = fmt.Errorf("remove pod %s: %w", cache.MetaObjectToName(pod), err)
		}
	}
	return first
}

// isLeftover is false for a pod that only its finalizers hold, and for one that names the node itself and has never been
// seen by a scheduler or a kubelet. That one waits for the node, and its controller would recreate it without end.
func isLeftover(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil {
		return needsEviction(pod) || ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0
	}
	return len(pod.Status.Conditions) > 0 || kubestatus.Finished(pod.Status.Phase)
}

func (d *Drainer) remove(ctx context.Context, pod *corev1.Pod) error {
	client := d.client.Pods(pod.Namespace)
	// A Job counts a pod only once it has finished, and its failure policy may look for the condition.
	// The pods that belong to the node, such as a DaemonSet's, are not disrupted by its end.
	if needsEviction(pod) {
		if _, err := client.UpdateStatus(ctx, failed(pod), metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return client.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
}

// failed returns a copy of pod with the phase and the condition that the pod garbage collector would give it.
func failed(pod *corev1.Pod) *corev1.Pod {
	changed := *pod
	changed.Status.Phase = corev1.PodFailed
	others := slices.DeleteFunc(slices.Clone(pod.Status.Conditions), func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget })
	changed.Status.Conditions = append(others, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(),
		Reason: "DeletionByPodGC", Message: "The pod's node was deleted",
	})
	return &changed
}
