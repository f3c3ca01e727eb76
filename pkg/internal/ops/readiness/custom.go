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

// customSources finds the custom workloads: namespaced kinds whose CRD has a scale subresource. It notes
// in o where each keeps its replicas. A kind whose CRD the user may not read is left out.
func (o *Objects) customSources(ctx context.Context, client Client) ([]source, error) {
	if client.Dynamic == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	served, err := resources.Discover(ctx, client.Typed.Discovery())
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	o.ScalePaths = map[schema.GroupKind]apiextensionsv1.CustomResourceSubresourceScale{}
	var sources []source
	for _, name := range scalableResources(served.Resources) {
		stored, err := client.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).Get(ctx, name, metav1.GetOptions{})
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
			// The storage version needs no conversion webhook, which nobody may be serving.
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

// addCustom judges only whether the replicas have been made: its pods and workloads are judged in their own right.
// It leaves out an object with no status, as a chart's operator does not run in a simulated pod.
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
		seen, tells := number(".status.observedGeneration")
		made, _ := number(paths.StatusReplicasPath)
		w.custom, w.Ready, w.Wanted = true, made, wanted
		w.observed = !tells || int64(seen) >= object.GetGeneration()
		w.done = w.observed && made >= wanted
		if !w.observed {
			w.hold = notObserved
		} else if !w.done {
			w.hold = finding{InProgress, "its controller has not made all replicas", fmt.Sprintf("%d of %d replicas", made, wanted)}
		}
	})
}
