package snapshot

import (
	"context"
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const revisionHashLabel = "controller.kubernetes.io/hash"

// ensureRevision creates the ControllerRevision that a StatefulSet's pods name, as kwok's files and filtered ones lack it. The
// controller would create one with a hash that differs between releases, and then replace every pod.
func (r *restorer) ensureRevision(ctx context.Context, index int) error {
	w, err := r.writerFor(index)
	if err != nil {
		return err
	}
	name := text(w.saved, "status", "updateRevision")
	observed, _, _ := unstructured.NestedInt64(w.saved.Object, "status", "observedGeneration")
	if name == "" || observed < w.saved.GetGeneration() {
		return nil // The template is newer than any revision.
	}
	live, err := w.objects.Get(ctx, w.saved.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	revisions := r.client.Resource(appsv1.SchemeGroupVersion.WithResource("controllerrevisions")).Namespace(live.GetNamespace())
	if _, err := revisions.Create(ctx, revisionOf(live, name), metav1.CreateOptions{FieldManager: fieldManager}); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("make its revision %s: %w", name, err)
	}
	return nil
}

// revisionOf has the data that the controller compares with the set's template.
func revisionOf(set *unstructured.Unstructured, name string) *unstructured.Unstructured {
	template := fields{"$patch": "replace"}
	maps.Copy(template, child(set.Object, "spec", "template"))
	labels := fields{revisionHashLabel: name[strings.LastIndexByte(name, '-')+1:]}
	maps.Copy(labels, child(template, "metadata", "labels"))
	revision := &unstructured.Unstructured{Object: fields{
		"metadata": fields{"name": name, "labels": labels},
		"data":     fields{"spec": fields{"template": template}},
		"revision": int64(1),
	}}
	revision.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("ControllerRevision"))
	revision.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(set, set.GroupVersionKind())})
	return revision
}
