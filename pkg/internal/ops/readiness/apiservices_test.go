package readiness

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPIServices(t *testing.T) {
	const down = "{type: Available, status: 'False', reason: MissingEndpoints}"
	leftOut := []string{"Ready: 1 of 1 workload done"}
	for name, test := range map[string]struct {
		scheme, namespace, app, condition string
		want                              []string
	}{
		"unavailable":       {"sandbox", "ns", "api", down, []string{"Stuck: 1 of 2 workloads done", "APIUnavailable 1 APIService: not available: MissingEndpoints"}},
		"not checked yet":   {"sandbox", "ns", "api", "", []string{"Stuck: 1 of 2 workloads done", "APIUnavailable 1 APIService: not available"}},
		"available":         {"sandbox", "ns", "api", "{type: Available, status: 'True'}", []string{"Ready: 2 of 2 workloads done"}},
		"a simulated pod":   {"kwok", "ns", "api", down, leftOut},
		"another pod":       {"sandbox", "ns", "other", down, leftOut},
		"another namespace": {"sandbox", "other", "api", down, leftOut},
	} {
		t.Run(name, func(t *testing.T) {
			served := pod("web-1-a, labels: {app: api}", "ReplicaSet web-1", ready+", containerStatuses: [{name: app, containerID: '"+test.scheme+"://1'}]")
			objects := decode(t, append(deployment("", rolledOut)[:2], served), trim)
			service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: test.namespace, Name: "api"}, Spec: corev1.ServiceSpec{Selector: map[string]string{"app": test.app}}}
			trim(service)
			objects.add(service)
			objects.APIServices = append(objects.APIServices, decodeUnstructured(t,
				"---\n{metadata: {name: v1.a.test}, spec: {service: {namespace: "+test.namespace+", name: api}}, status: {conditions: ["+test.condition+"]}}"))
			if got := describe(Judge(objects)); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
