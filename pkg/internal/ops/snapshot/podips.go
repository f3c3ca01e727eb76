package snapshot

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// podsByIP maps each pod IP in use to its pod.
type podsByIP map[string]types.NamespacedName

func (r *restorer) pods(namespace string) dynamic.ResourceInterface {
	return r.client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace)
}

// podIPs returns the IPs that a pod has to itself: none if it has finished or uses the host's network.
func podIPs(pod *unstructured.Unstructured) []string {
	phase := corev1.PodPhase(text(pod, "status", "phase"))
	if kubestatus.Finished(phase) || child(pod.Object, "spec")["hostNetwork"] == true {
		return nil
	}
	var addresses []string
	for _, entry := range children(pod.Object, "status", "podIPs") {
		if address, isText := entry["ip"].(string); isText {
			addresses = append(addresses, address)
		}
	}
	if first := text(pod, "status", "podIP"); len(addresses) == 0 && first != "" {
		return []string{first}
	}
	return addresses
}

func nameOf(object *unstructured.Unstructured) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (r *restorer) listPodIPs(ctx context.Context) (podsByIP, error) {
	usedIPs := podsByIP{}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return r.pods(metav1.NamespaceAll).List(ctx, options)
	})
	pages.PageBufferSize = 1
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		pod := item.(*unstructured.Unstructured)
		for _, address := range podIPs(pod) {
			usedIPs[address] = nameOf(pod)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list the cluster's pods: %w", err)
	}
	return usedIPs, nil
}

// resolveIPConflicts clears the IPs of each restored pod that shares one with a pod that was
// already in the cluster. The simulator then allocates new ones.
func (r *restorer) resolveIPConflicts(ctx context.Context, before podsByIP) error {
	if len(before) == 0 {
		return nil
	}
	return r.each(ctx, r.restored(kindPod), func(ctx context.Context, index int) error {
		w, err := r.writerFor(index)
		if err != nil {
			return err
		}
		for _, address := range podIPs(w.saved) {
			name, held := before[address]
			if !held || name == nameOf(w.saved) {
				continue
			}
			// The restore may have given that pod another address.
			other, err := r.pods(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if slices.Contains(podIPs(other), address) {
				r.report.note(describe(w.saved), "gets another address, as one of the cluster's pods has its own")
				const patch = `{"status":{"podIP":null,"podIPs":null}}`
				_, err = w.objects.Patch(ctx, w.saved.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: fieldManager}, "status")
				return err
			}
		}
		return nil
	})
}
