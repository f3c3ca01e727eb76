package scrape

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clocktest "k8s.io/utils/clock/testing"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet"
)

// fixture has the node n, with the pods shop/web (containers app and proxy) and batch/job (app).
type fixture struct {
	*testing.T
	client  *fake.Clientset
	clock   *clocktest.FakeClock
	log     *strings.Builder
	handler http.Handler
}

func pod(namespace, name string, containers ...string) *corev1.Pod {
	made := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name), CreationTimestamp: metav1.Unix(100, 0)},
		Spec:       corev1.PodSpec{NodeName: "n"},
	}
	for _, container := range containers {
		made.Spec.Containers = append(made.Spec.Containers, corev1.Container{Name: container})
	}
	return made
}

func newFixture(t *testing.T, documents ...string) fixture {
	t.Helper()
	path := filepath.Join(t.TempDir(), "objects.yaml")
	if err := os.WriteFile(path, []byte(strings.Join(documents, "\n---\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	objects, err := kwokkind.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	web := pod("shop", "web", "app", "proxy")
	web.Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Unix(200, 0)}}}, {Name: "proxy"},
	}
	b := fixture{T: t, clock: clocktest.NewFakeClock(time.Unix(1000, 0)), log: &strings.Builder{}, client: fake.NewClientset(
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "real"}},
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "down", Annotations: map[string]string{fault.Outage.Annotation(): "true"}}},
		web, pod("batch", "job", "app"),
	)}
	cluster := &kubelet.Cluster{
		Core: b.client.CoreV1(),
		PodRules: func(context.Context, metav1.ListOptions) (*v1alpha1.PodRuleList, error) {
			return &v1alpha1.PodRuleList{}, nil
		},
		Now:     b.clock.Now,
		Manages: func(node metav1.ObjectMeta) bool { return node.Name != "real" },
	}
	b.handler = Server{
		Connect: func() (*kubelet.Cluster, error) { return cluster, nil }, ResourceMetric: true,
		Meter: usage.NewMeter(kwokkind.Set{Files: objects}, b.clock.Now, slog.New(slog.NewTextHandler(b.log, nil))),
	}.Before(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	return b
}

func (b fixture) get(path string) (int, string) {
	response := httptest.NewRecorder()
	b.handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "https://127.0.0.1:10247"+path, nil))
	return response.Code, response.Body.String()
}

// want compares the lines of a page, except for comments.
func (b fixture) want(path string, want ...string) {
	b.Helper()
	code, body := b.get(path)
	var got []string
	for line := range strings.Lines(body) {
		if !strings.HasPrefix(line, "#") {
			got = append(got, strings.TrimSpace(line))
		}
	}
	if diff := cmp.Diff(want, got); code != http.StatusOK || diff != "" {
		b.Errorf("status %d (-want +got):\n%s\n%s", code, diff, b.log)
	}
}

func metric(series ...string) string {
	return "{kind: Metric, metadata: {name: m}, spec: {path: '/metrics/{nodeName}', metrics: [" + strings.Join(series, ", ") + "]}}"
}

func shared(spec string) string {
	return "{kind: ClusterResourceUsage, metadata: {name: shared}, spec: {" + spec + "}}"
}

const cpuOfContainers = `{name: c, kind: gauge, dimension: container, value: 'pod.Usage("cpu", container.name)',
  labels: [{name: of, value: 'pod.metadata.name + "/" + container.name'}]}`

func TestUsageLookup(t *testing.T) {
	const own = "{kind: ResourceUsage, metadata: {namespace: shop, name: web}, spec: {usages: [{containers: [app], usage: {cpu: {value: 7}}}]}}"
	all := shared("usages: [{usage: {cpu: {value: 2}}}]")
	for name, test := range map[string]struct {
		documents       []string
		job, app, proxy string
	}{
		"the default":            {nil, "0.001", "0.001", "0.001"},
		"a pod's own is final":   {[]string{all, own}, "2", "7", "0"},
		"named before nameless":  {[]string{shared("usages: [{usage: {cpu: {value: 2}}}, {containers: [proxy], usage: {cpu: {value: 3}}}]")}, "2", "2", "3"},
		"the first that fits":    {[]string{shared("usages: [{containers: [proxy], usage: {cpu: {value: 3}}}]"), all}, "2", "2", "3"},
		"both lists must hold":   {[]string{shared("selector: {matchNamespaces: [shop], matchNames: [job]}, usages: [{}]"), all}, "2", "2", "2"},
		"an unnamed resource":    {[]string{shared("selector: {matchNames: [job]}, usages: [{usage: {memory: {value: 1}}}]")}, "0", "0.001", "0.001"},
		"an unquoted fraction":   {[]string{shared("usages: [{usage: {cpu: {value: 0.5}}}]")}, "0.5", "0.5", "0.5"},
		"a value wins":           {[]string{shared("usages: [{usage: {cpu: {value: 500m, expression: '9'}}}]")}, "0.5", "0.5", "0.5"},
		"all three variables":    {[]string{shared("usages: [{usage: {cpu: {expression: 'size(node.metadata.name + pod.metadata.namespace + container.name)'}}}]")}, "9", "8", "10"},
		"one resource by others": {[]string{shared(`usages: [{usage: {gpu: {value: 2}, cpu: {expression: 'node.Usage("gpu") + Usage(pod, "gpu")'}}}]`)}, "8", "10", "10"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newFixture(t, append(test.documents, metric(cpuOfContainers))...)
			b.want("/metrics/n", `c{of="job/app"} `+test.job, `c{of="web/app"} `+test.app, `c{of="web/proxy"} `+test.proxy)
		})
	}
}

func TestFailedUsageCountsAsZero(t *testing.T) {
	for expression, logged := range map[string]string{
		`node.Usage("cpu") + 1.0`:                 "depends on itself",
		`pod.CumulativeUsage("cpu") + 1.0`:        "depends on itself",
		`Quantity(pod.metadata.labels["absent"])`: "no such key",
		`1.0 / 0.0`: "the result is +Inf",
	} {
		b := newFixture(t, shared("usages: [{usage: {cpu: {expression: '"+expression+"'}}}]"), metric(`{name: sum, kind: gauge, value: 'node.Usage("cpu")'}`))
		b.want("/metrics/n", "sum 0")
		if log := b.log.String(); !strings.Contains(log, logged) || strings.Count(log, "\n") != 1 {
			t.Errorf("%s: want one line with %q, got:\n%s", expression, logged, log)
		}
	}
}

func TestChainOfUsagesIsBounded(t *testing.T) {
	var chain strings.Builder
	for link := range 200 {
		_, _ = fmt.Fprintf(&chain, `r%d: {expression: 'pod.Usage("r%d", "proxy") + 1.0'}, `, link, link+1)
	}
	b := newFixture(t, shared("usages: [{containers: [proxy], usage: {"+chain.String()+"}}]"), metric(`{name: sum, kind: gauge, value: 'node.Usage("r0")'}`))
	b.want("/metrics/n", "sum 100")
	if !strings.Contains(b.log.String(), "past the limit of 100") {
		t.Errorf("got the log %s", b.log)
	}
}

func TestTotals(t *testing.T) {
	b := newFixture(t, shared("usages: [{usage: {cpu: {value: 2}, memory: {value: 5}}}]"), metric(
		`{name: cpu, kind: counter, value: 'node.CumulativeUsage("cpu")'}`,
		`{name: memory, kind: counter, value: 'node.CumulativeUsage("memory")'}`,
		`{name: pod, kind: counter, dimension: pod, labels: [{name: of, value: pod.metadata.name}], value: 'pod.CumulativeUsage("cpu")'}`,
		`{name: started, kind: counter, value: 'node.StartedContainersTotal() + double(startedContainersTotal("gone"))'}`,
	))
	b.want("/metrics/n", "cpu 0", "memory 0", `pod{of="job"} 0`, `pod{of="web"} 0`, "started 3")
	b.clock.Step(10 * time.Second)
	b.want("/metrics/n", "cpu 60", "memory 150", `pod{of="job"} 20`, `pod{of="web"} 40`, "started 3")

	successor := pod("batch", "job", "app")
	successor.UID = "another"
	if _, err := b.client.CoreV1().Pods("batch").Update(t.Context(), successor, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}
	b.clock.Step(time.Hour)
	b.want("/metrics/n", "cpu 21660", "memory 54150", `pod{of="job"} 0`, `pod{of="web"} 14440`, "started 4")
}

func TestSeries(t *testing.T) {
	for name, test := range map[string]struct {
		series string
		want   []string
	}{
		"kinds of numbers": {
			`{name: a, kind: gauge, value: 'true'}, {name: b, kind: counter, value: '-Quantity("1Ki")'}, {name: c, kind: gauge, value: 'duration("1us")'}`,
			[]string{"a 1", "b -1024", "c 1000"},
		},
		"the last of equal labels": {`{name: a, kind: gauge, dimension: pod, value: 'size(pod.spec.containers)'}`, []string{"a 2"}},
		"one name twice": {
			`{name: a, kind: gauge, value: '1', labels: [{name: l, value: '"x"'}]}, {name: a, kind: gauge, value: '2', labels: [{name: l, value: '"\"\n"'}]}`,
			[]string{`a{l="\"\n"} 2`, `a{l="x"} 1`},
		},
		"a failure is left out": {`{name: a, kind: gauge, value: '1 / 0'}, {name: b, kind: gauge, value: '1'}, {name: h, kind: histogram, buckets: [{le: 1, value: '-1'}]}`, []string{"b 1"}},
		"a histogram": {
			`{name: h, kind: histogram, buckets: [{le: 4, value: '3.9'}, {le: 1, value: '1'}, {le: 2, value: '2', hidden: true}]}`,
			[]string{`h_bucket{le="1"} 1`, `h_bucket{le="4"} 6`, `h_bucket{le="+Inf"} 6`, "h_sum 17", "h_count 6"},
		},
		"a hidden bucket on top": {
			`{name: h, kind: histogram, buckets: [{le: 1, value: '1'}, {le: 2, value: '2', hidden: true}]}`,
			[]string{`h_bucket{le="1"} 1`, `h_bucket{le="+Inf"} 3`, "h_sum 5", "h_count 3"},
		},
	} {
		t.Run(name, func(t *testing.T) { newFixture(t, metric(test.series)).want("/metrics/n", test.want...) })
	}
}

func TestResourceMetric(t *testing.T) {
	b := newFixture(t, shared("usages: [{usage: {cpu: {value: 2}, memory: {value: 5}}}]"))
	const path = "/metrics/nodes/n/metrics/resource"
	b.get(path)
	b.clock.Step(time.Second)
	_, page := b.get(path)
	for _, line := range []string{
		`container_start_time_seconds{container="app",namespace="shop",pod="web"} 200`,
		`container_start_time_seconds{container="proxy",namespace="shop",pod="web"} 100`,
		`container_cpu_usage_seconds_total{container="app",namespace="shop",pod="web"} 2`,
		`pod_memory_working_set_bytes{namespace="shop",pod="web"} 10`,
		"# TYPE node_cpu_usage_seconds_total counter\nnode_cpu_usage_seconds_total 6",
	} {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Errorf("no %s in:\n%s%s", line, page, b.log)
		}
	}
}

func TestRoutes(t *testing.T) {
	b := newFixture(t, metric("{name: a, kind: gauge, value: '1'}"),
		"{kind: Metric, metadata: {name: 'n'}, spec: {path: /metrics/of/one, metrics: [{name: b, kind: gauge, value: 'size(node.metadata.name)'}]}}")
	b.want("/metrics/of/one", "b 1")
	b.want("/metrics/absent")
	b.want("/metrics/real")
	b.want("/livez", "ok")
	group := func(name, node, path string) string {
		return `{"targets":["127.0.0.1:10247"],"labels":{"__metrics_path__":"` + path + `","__scheme__":"https","instance":"` + node + `","metrics_name":"` + name + `"}}`
	}
	b.want("/discovery/prometheus", "["+group("m", "down", "/metrics/down")+","+group("m", "n", "/metrics/n")+","+group("n", "n", "/metrics/of/one")+"]")
	for path, want := range map[string]int{
		"/metrics": 200, "/metrics/down": 503, "/metrics/n/more": 404, "/metrics/nodes/n/metrics/resource": 404, "/debug/pprof/": 405, "/pods": 418,
	} {
		if got, body := b.get(path); got != want {
			t.Errorf("%s: got %d %s, want %d", path, got, body, want)
		}
	}
}

func TestSharedPageIsDiscoveredOnce(t *testing.T) {
	second := strings.Replace(metric("{name: b, kind: gauge, value: '2'}"), "name: m}", "name: second}", 1)
	b := newFixture(t, metric("{name: a, kind: gauge, value: '1'}"), second)
	b.want("/metrics/n", "a 1", "b 2")
	if _, groups := b.get("/discovery/prometheus"); strings.Count(groups, `"/metrics/n"`) != 1 {
		t.Errorf("want one target for the page, got %s", groups)
	}
}

func TestMetricOfNoNodeIsLogged(t *testing.T) {
	b := newFixture(t, strings.Replace(metric("{name: a, kind: gauge, value: '1'}"), "{nodeName}", "fixed", 1))
	b.want("/metrics/fixed")
	if !strings.Contains(b.log.String(), "put {nodeName} in spec.path") {
		t.Errorf("the log has no remedy: %s", b.log)
	}
}

func TestPageIsBounded(t *testing.T) {
	b := newFixture(t, metric(`{name: a, kind: gauge, dimension: container, value: '1', labels: [{name: l, value: 'pod.metadata.annotations["long"]'}]}`))
	large := pod("shop", "large", strings.Split(strings.Repeat("c,", 40), ",")...)
	large.Annotations = map[string]string{"long": strings.Repeat("x", 1<<20)}
	if err := b.client.Tracker().Add(large); err != nil {
		t.Fatal(err)
	}
	if code, body := b.get("/metrics/n"); code != http.StatusInternalServerError || !strings.Contains(body, "32 MiB") {
		t.Errorf("got %d %.100s", code, body)
	}
}
