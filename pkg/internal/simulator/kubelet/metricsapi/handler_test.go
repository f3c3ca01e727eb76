package metricsapi

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet"
)

func TestHandler(t *testing.T) {
	node := func(name string, annotations map[string]string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations}}
	}
	pod := func(name, node string) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: name, Labels: map[string]string{"app": name},
				Annotations: map[string]string{"kwok.x-k8s.io/usage-cpu": "200m"},
			},
			Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "runs"}, {Name: "waits"}}},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
				{Name: "runs", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}, {Name: "waits"},
			}},
		}
	}
	cluster := &kubelet.Cluster{
		Core: fake.NewClientset(
			node("up", nil), node("idle", nil), node("real", nil), node("down", map[string]string{fault.Outage.Annotation(): "true"}),
			pod("a", "up"), pod("b", "up"), pod("silent", "down"), pod("foreign", "real"), pod("orphan", "gone"),
		).CoreV1(),
		PodRules: func(context.Context, metav1.ListOptions) (*v1alpha1.PodRuleList, error) {
			return &v1alpha1.PodRuleList{}, nil
		},
		Now:     time.Now,
		Manages: func(node metav1.ObjectMeta) bool { return node.Name != "real" },
	}
	handler := NewHandler(func() (*kubelet.Cluster, error) { return cluster, nil }, usage.NewMeter(kwokkind.Set{}, time.Now, slog.New(slog.DiscardHandler)))
	for name, test := range map[string]struct {
		path, accept string
		code         int
		want         string
	}{
		"a node is the sum of its pods": {root + "/nodes", "as=Table", 200, `"rows":\[\{"cells":\["idle","0","0".*\["up","400m","2Mi"`},
		"running containers count":      {root + "/pods?labelSelector=app%3Da", "", 200, `"containers":\[\{"name":"runs","usage":\{"cpu":"200m","memory":"1Mi"\}\}\]\}\]`},
		"pods of silent nodes":          {root + "/pods?labelSelector=app+notin+(a,b)", "", 200, `"items":\[\]`},
		"another namespace":             {root + "/namespaces/other/pods", "", 200, `"items":\[\]`},
		"an absent pod":                 {root + "/namespaces/other/pods/a", "", 404, `"reason":"NotFound"`},
		"a watch":                       {root + "/pods?watch=true", "", 405, `"reason":"MethodNotAllowed"`},
		"discovery":                     {root, "", 200, `"name":"pods".*"namespaced":true`},
		"aggregated discovery":          {"/apis", "", 404, ``},
		"OpenAPI":                       {"/openapi/v2", "", 200, `^\{"swagger":"2.0"`},
	} {
		t.Run(name, func(t *testing.T) {
			request, response := httptest.NewRequest(http.MethodGet, test.path, nil), httptest.NewRecorder()
			request.Header.Set("Accept", test.accept)
			handler.ServeHTTP(response, request)
			body := response.Body.String()
			if response.Code != test.code || !regexp.MustCompile(test.want).MatchString(body) || regexp.MustCompile(`"down"|"real"`).MatchString(body) {
				t.Errorf("got %d %s", response.Code, body)
			}
		})
	}
}
