package readiness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// customSources finds the custom workloads: namespaced kinds whose CRD has a scale subresource. It records the
// paths of their replica counts in o. It skips a kind whose CRD the user may not read.
func (o *Objects) customSources(ctx context.Context, client Client, served resources.Catalog) ([]source, error) {
	o.ScalePaths = map[schema.GroupKind]apiextensionsv1.CustomResourceSubresourceScale{}
	var sources []source
	for _, name := range scalableResources(served.Resources) {
		stored, err := client.Dynamic.Resource(crdResource).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			continue
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &crd)
		}
		if err != nil {
			return nil, fmt.Errorf("read CustomResourceDefinition %s: %w", name, err)
		}
		for _, version := range crd.Spec.Versions {
			// The storage version needs no conversion webhook, which may not be running.
			if !version.Storage || !version.Served || version.Subresources == nil || version.Subresources.Scale == nil {
				continue
			}
			o.ScalePaths[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = *version.Subresources.Scale
			resource := schema.GroupVersionResource{Group: crd.Spec.Group, Version: version.Name, Resource: crd.Spec.Names.Plural}
			sources = append(sources, newSource(source{resource: name, optional: true}, client.Dynamic.Resource(resource).Namespace(o.Scope.Namespace)))
		}
	}
	return sources, nil
}

// scalableResources returns PLURAL.GROUP of each namespaced custom resource that has a scale subresource.
func scalableResources(served []resources.Resource) []string {
	names := sets.New[string]()
	for _, r := range served {
		if r.HasScale && r.Namespaced && !scheme.Scheme.IsGroupRegistered(r.Group) {
			names.Insert(r.String())
		}
	}
	return sets.List(names)
}

// addCustom checks only that the replicas have been created; its pods and workloads are checked separately. It
// skips an object with no status, as a chart's operator does not run in a simulated pod.
func (s *survey) addCustom(object *unstructured.Unstructured) {
	paths := s.objects.ScalePaths[object.GroupVersionKind().GroupKind()]
	number := func(path string) (int, bool) {
		value, found, _ := unstructured.NestedInt64(object.Object, slices.DeleteFunc(strings.Split(path, "."), func(key string) bool { return key == "" })...)
		return int(value), found
	}
	wanted, found := number(paths.SpecReplicasPath)
	if status, _ := object.Object["status"].(map[string]any); !found || len(status) == 0 {
		return
	}
	s.add(object.GetKind(), object, nil, func(w *workload) {
		s.selectedOwners.Insert(w.uid)
		seen, hasGeneration := number(".status.observedGeneration")
		made, _ := number(paths.StatusReplicasPath)
		w.custom, w.Ready, w.Wanted = true, made, wanted
		w.observed = !hasGeneration || int64(seen) >= object.GetGeneration()
		w.done = w.observed && made >= wanted
		if !w.observed {
			w.blocker = notObserved
		} else if !w.done {
			w.blocker = finding{InProgress, "its controller has not made all replicas", fmt.Sprintf("%d of %d replicas", made, wanted)}
		}
	})
}
