package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestGatherReadsEveryPageAndDoesWithoutTheClock(t *testing.T) {
	objects, _ := generate(10, 3000)
	scheduler := objects.Pods[0]
	scheduler.Namespace, scheduler.Labels = "kube-system", map[string]string{"component": "kube-scheduler"}
	scheduler.Spec.Containers[0].Image = "example.test/kube-scheduler:v1.36.1"
	objects.Nodes[3].Status.NodeInfo.KubeletVersion = "v1.35.0"
	r, err := Gather(t.Context(), Source{
		Client:   serve(t, objects),
		PodTimes: func(context.Context) ([]podtimes.Times, error) { return nil, errors.New("gone") },
	})
	testutil.NoError(t, err)
	same(t, "totals", r.Totals, Totals{Nodes: 10, ReadyNodes: 9, Pods: 3000, ReadyPods: 2595, UnscheduledPods: 100, WarningEvents: 100})
	same(t, "notes", r.Notes, []string{"The simulator's clock could not be read: gone"})
	same(t, "clock", r.Latency.Clock, APIClock)
	same(t, "components", r.Components, []Component{
		{Name: "kube-apiserver", Version: "v1.37.2", Count: 1}, {Name: "kube-scheduler", Version: "v1.36.1", Count: 1},
		{Name: "kubelet", Version: "v1.35.0", Count: 1}, {Name: "kubelet", Version: "v1.37.2", Count: 9},
	})
}

func TestNodesCountRequestsAsTheSchedulerDoes(t *testing.T) {
	withInit, done := newPod("init", "n-2", quantities("cpu", "100m")), newPod("done", "n-2", quantities("cpu", "2"))
	withInit.Spec.InitContainers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: quantities("cpu", "200m")}}}
	done.Status.Phase = corev1.PodSucceeded
	nodes, total := describeNodes(
		[]*corev1.Node{newNode("n-10", "b", quantities("pods", "10", "hugepages-2Mi", "0")), newNode("n-2", "a", quantities("cpu", "1", "pods", "10"))},
		[]*corev1.Pod{withInit, done, newPod("web", "n-2", quantities("cpu", "100m")), newPod("lost", "n-10", quantities(gpu, "1")), newPod("waits", "", quantities("cpu", "9"))},
	)
	same(t, "nodes", nodes, []Node{
		{Name: "n-2", Zone: "a", Ready: true, Share: 0.3, Fullest: "cpu", Resources: map[corev1.ResourceName]Usage{"cpu": {0.3, 1}, "pods": {2, 10}}},
		{Name: "n-10", Zone: "b", Ready: true, Share: 1, Fullest: gpu, Resources: map[corev1.ResourceName]Usage{gpu: {1, 0}, "pods": {1, 10}}},
	})
	same(t, "total", total, map[corev1.ResourceName]Usage{"cpu": {0.3, 1}, gpu: {1, 0}, "pods": {3, 20}})
}

func TestNodesThatAreDownDoNotCount(t *testing.T) {
	up, notReady, outage := newNode("up", "", quantities("cpu", "1")), newNode("not-ready", "", quantities("cpu", "2", gpu, "1")), newNode("outage", "", quantities("cpu", "4"))
	notReady.Status.Conditions = nil
	outage.Annotations = map[string]string{"kwokctl.dev/fault.outage": "true"}
	r := describe(&readiness.Objects{
		Nodes: []*corev1.Node{up, notReady, outage},
		Pods:  []*corev1.Pod{newPod("a", "up", quantities("cpu", "100m")), newPod("b", "outage", quantities("cpu", "3"))},
	}, nil)
	same(t, "resources", r.Resources, map[corev1.ResourceName]Usage{"cpu": {0.1, 1}, "pods": {1, 0}, gpu: {}})
	same(t, "totals", r.Totals, Totals{Nodes: 3, ReadyNodes: 1, Pods: 2, ReadyPods: 1})
}

func TestLatency(t *testing.T) {
	flat := func(pods int, seconds float64) Percentiles {
		return Percentiles{pods, &seconds, &seconds, &seconds, &seconds}
	}
	at := func(millis int) int64 { return epoch.UnixMicro() + 1000*int64(millis) }
	var hundred []podtimes.Times
	for i := range 100 {
		hundred = append(hundred, podtimes.Times{UID: types.UID(fmt.Sprint(i)), Created: at(0), Scheduled: at(100 - i)})
	}
	a, b := newPod("a", "n", nil), newPod("b", "n", nil)
	early := newPod("early", "n", nil)
	early.Status.Conditions[1].LastTransitionTime = metav1.NewTime(epoch.Add(-time.Hour))
	for name, test := range map[string]struct {
		objects readiness.Objects
		seen    []podtimes.Times
		want    Latency
		last    Sample
	}{
		"deleted pods, by nearest rank": {
			seen: hundred,
			want: Latency{Clock: SimulatorClock, Scheduling: Percentiles{100, new(0.05), new(0.09), new(0.099), new(0.1)}},
			last: Sample{epoch.Add(100 * time.Millisecond), 100, 100, 0},
		},
		"no clock": {
			objects: readiness.Objects{Pods: []*corev1.Pod{a, newPod("waits", "", nil)}},
			want:    Latency{APIClock, flat(1, 1), flat(1, 2), flat(1, 3)},
			last:    Sample{epoch.Add(3 * time.Second), 2, 1, 1},
		},
		"a clock that missed most": {
			objects: readiness.Objects{Pods: []*corev1.Pod{a, b}}, seen: hundred[:1],
			want: Latency{APIClock, flat(2, 1), flat(2, 2), flat(2, 3)},
			last: Sample{epoch.Add(3 * time.Second), 3, 3, 2},
		},
		"a pod that no scheduler placed": {
			objects: readiness.Objects{Pods: []*corev1.Pod{a}}, seen: []podtimes.Times{{UID: "a", Created: at(0), Scheduled: at(0), Ready: at(7), Prebound: true}},
			want: Latency{SimulatorClock, Percentiles{}, flat(1, 0.007), flat(1, 0.007)},
			last: Sample{epoch.Add(7 * time.Millisecond), 1, 1, 1},
		},
		"a node whose clock is behind": {
			objects: readiness.Objects{Pods: []*corev1.Pod{early}},
			want:    Latency{APIClock, flat(1, 1), flat(1, 0), flat(1, 1)},
			last:    Sample{epoch.Add(time.Second), 1, 1, 1},
		},
		"another namespace's pods": {
			objects: readiness.Objects{Scope: readiness.Scope{Namespace: "default"}},
			seen:    []podtimes.Times{{Namespace: "other", Created: at(0), Scheduled: at(9)}, {Namespace: "default", Created: at(0), Scheduled: at(2)}},
			want:    Latency{Clock: SimulatorClock, Scheduling: flat(1, 0.002)},
			last:    Sample{epoch.Add(2 * time.Millisecond), 1, 1, 0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := describe(&test.objects, test.seen)
			same(t, "latency", r.Latency, test.want)
			same(t, "end of the timeline", r.Timeline[len(r.Timeline)-1], test.last)
		})
	}
}

func TestSimilarWarningsAreGrouped(t *testing.T) {
	repeated := newWarning("web", "BackOff", "Back-off restarting container in pod web_default(12ab)", epoch)
	repeated.Count = 4
	series := newWarning("db", "BackOff", "Back-off restarting container in pod db_default(34cd)", time.Time{})
	series.Series = &corev1.EventSeries{Count: 3, LastObservedTime: metav1.NewMicroTime(epoch.Add(time.Minute))}
	same(t, "warnings", describeWarnings([]*corev1.Event{newWarning("web", "BackOff", "Back-off pulling image", epoch), series, repeated}), []Warning{
		{Reason: "BackOff", Kind: "Pod", Count: 7, Objects: 2, LastSeen: epoch.Add(time.Minute), Object: "default/db", Message: series.Message},
		{Reason: "BackOff", Kind: "Pod", Count: 1, Objects: 1, LastSeen: epoch, Object: "default/web", Message: "Back-off pulling image"},
	})
}

func TestExtremeClustersCanBeWritten(t *testing.T) {
	far := newPod("far", "n", quantities("memory", "1e999"))
	far.Status.Conditions[1].LastTransitionTime = metav1.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, objects := range map[string]*readiness.Objects{
		"empty":      {},
		"one moment": {Pods: []*corev1.Pod{newPod("waits", "", nil)}},
		"huge":       {Pods: []*corev1.Pod{far}, Nodes: []*corev1.Node{newNode("n", "", quantities("memory", "1n"))}},
	} {
		t.Run(name, func(t *testing.T) {
			r := describe(objects, nil)
			testutil.NoError(t, r.WriteHTML(io.Discard))
			data, err := json.Marshal(r)
			testutil.NoError(t, err)
			// jq cannot iterate over null.
			for _, list := range []string{"notes", "timeline", "warnings", "nodes", "pods", "resources"} {
				if strings.Contains(string(data), `"`+list+`":null`) {
					t.Errorf("%s is null", list)
				}
			}
		})
	}
}

func TestChart(t *testing.T) {
	c := newChart([]Sample{{epoch, 10, 0, 0}, {epoch.Add(2500 * time.Millisecond), 18, 15, 5}})
	same(t, "y", c.YTicks, []tick{{200, "0"}, {150, "5"}, {100, "10"}, {50, "15"}, {0, "20"}})
	same(t, "x", c.XTicks, []tick{{0, "0 s"}, {107, "0.5 s"}, {215, "1 s"}, {323, "1.5 s"}, {430, "2 s"}, {538, "2.5 s"}})
	same(t, "ready", c.Lines[2], line{"ready", "M0 200H0.0V200.0H538.5V150.0H560", 5})
}
