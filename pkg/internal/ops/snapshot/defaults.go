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

// wasStored tells an object that a server gave out from one that a user wrote into the file.
func wasStored(saved *unstructured.Unstructured) bool {
	return text(saved, "metadata", "creationTimestamp") != ""
}

// resolvePriority does admission's work for a pod that a user wrote, as the scheduler reads only the number.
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
	adopt(spec, class.Object, "preemptionPolicy")
	return nil
}

// keepClaimsWithoutClass withdraws the simulator's default StorageClass if the snapshot's
// cluster had none. The volume controller would give it to every unbound claim that has no class.
func (r *restorer) keepClaimsWithoutClass(ctx context.Context) error {
	var found atomic.Bool
	err := r.each(ctx, r.restored(kindClaim), func(_ context.Context, index int) error {
		saved, _, err := r.load(index)
		if err != nil || !wasStored(saved) {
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
