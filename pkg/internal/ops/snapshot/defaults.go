package snapshot

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/volume"
)

// isFromServer reports whether an object was saved from an API server, and not written by hand.
func isFromServer(saved *unstructured.Unstructured) bool {
	return text(saved, "metadata", "creationTimestamp") != ""
}

// resolvePriority sets spec.priority of a hand-written pod, as admission would. The scheduler ignores priorityClassName.
func (r *restorer) resolvePriority(ctx context.Context, pod *unstructured.Unstructured) error {
	spec, name := child(pod.Object, "spec"), text(pod, "spec", "priorityClassName")
	if name == "" || spec["priority"] != nil {
		return nil
	}
	class, err := r.client.Resource(schedulingv1.SchemeGroupVersion.WithResource("priorityclasses")).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("read its PriorityClass: %w", err)
	}
	spec["priority"] = class.Object["value"]
	copyKeys(spec, class.Object, "preemptionPolicy")
	return nil
}

// keepClaimsWithoutClass stops the simulator's StorageClass being the default if the source cluster had no default.
// Otherwise the volume controller would assign it to every unbound claim without a class.
func (r *restorer) keepClaimsWithoutClass(ctx context.Context) error {
	var found atomic.Bool
	err := r.each(ctx, r.restored(kindClaim), func(_ context.Context, index int) error {
		saved, _, err := r.load(index)
		if err != nil || !isFromServer(saved) {
			return err
		}
		var claim corev1.PersistentVolumeClaim
		if err = runtime.DefaultUnstructuredConverter.FromUnstructured(saved.Object, &claim); err == nil && volume.AwaitsDefaultClass(&claim) {
			found.Store(true)
		}
		return err
	})
	if err != nil || !found.Load() {
		return err
	}
	client, err := kubernetes.NewForConfig(r.connection)
	if err != nil {
		return err
	}
	withdrawn, err := volume.WithdrawDefault(ctx, client)
	if withdrawn {
		r.report.note("StorageClass "+volume.ClassName, "is no longer the default, as the snapshot has unbound claims with no class")
	}
	return err
}
