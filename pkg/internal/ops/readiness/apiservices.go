package readiness

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

const kindAPIService = "APIService"

// apiServiceSources tell which APIServices lead to pods that really run.
func apiServiceSources(client Client, namespace string) []source {
	store := func(o *Objects, object runtime.Object) {
		o.APIServices = append(o.APIServices, object.(*unstructured.Unstructured))
	}
	apiServices := schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}
	return []source{
		newSource(source{resource: apiServices.Resource, optional: true, store: store}, client.Dynamic.Resource(apiServices)),
		newSource(source{resource: "services", optional: true}, client.Typed.CoreV1().Services(namespace)),
	}
}

// addAPIServices adds those whose Service selects a pod of the surveyed workloads that really runs.
// One that leads only to simulated pods would never become available.
func (s *survey) addAPIServices() {
	var running []*corev1.Pod
	for _, w := range s.workloads {
		for _, pod := range w.pods {
			if kubestatus.PodInSandbox(pod) && !kubestatus.Finished(pod.Status.Phase) {
				running = append(running, pod)
			}
		}
	}
	if len(running) == 0 {
		return
	}
	selectors := map[types.NamespacedName]map[string]string{}
	for _, service := range s.objects.Services {
		selectors[types.NamespacedName{Namespace: service.Namespace, Name: service.Name}] = service.Spec.Selector
	}
	for _, api := range s.objects.APIServices {
		service := types.NamespacedName{Namespace: stringField(api.Object, "spec", "service", "namespace"), Name: stringField(api.Object, "spec", "service", "name")}
		selector := selectors[service]
		if api.GetDeletionTimestamp() != nil || len(selector) == 0 || !slices.ContainsFunc(running, func(pod *corev1.Pod) bool {
			return pod.Namespace == service.Namespace && labels.ValidatedSetSelector(selector).Matches(labels.Set(pod.Labels))
		}) {
			continue
		}
		w := &workload{Workload: Workload{Kind: kindAPIService, Name: api.GetName(), Wanted: 1}, uid: api.GetUID(), custom: true}
		if available, _ := findCondition(api, "Available"); available.Status == "True" {
			w.Ready, w.done = 1, true
		} else {
			w.blocker = finding{APIUnavailable, withDetail("not available", available.Reason), available.Message}
		}
		s.record(w)
	}
}
