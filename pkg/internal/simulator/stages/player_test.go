package stages

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"path"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/inprocess"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/disregard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

const (
	pending = "selector: {matchExpressions: [{key: .status.phase, operator: In, values: [Pending]}]}\n"
	running = "selector: {matchExpressions: [{key: .status.phase, operator: In, values: [Running]}]}\n"
	starts  = "next: {statusTemplate: 'phase: Running'}\n"
	later   = "delay: {durationMilliseconds: 3600000}\n"
)

// exchange is a request that must come next, as its method, the end of its path and its user, and the answer.
type exchange struct {
	request string
	code    int
	pod     *corev1.Pod
}

// fixture has a Player of pods, whose server takes only the expected requests.
type fixture struct {
	*testing.T
	controller *Controller
	player     *Player
	network    Network
	expected   []exchange
	body       string
}

func newFixture(t *testing.T, overlay bool, specs ...string) *fixture {
	b := &fixture{T: t}
	client, err := coreclient.NewForConfig(&rest.Config{
		Host: "http://127.0.0.1", QPS: -1, Transport: &inprocess.Transport{Handler: b, BaseContext: context.Background()},
	})
	if err != nil {
		t.Fatal(err)
	}
	settings := Settings{Overlay: overlay}
	for i, spec := range specs {
		settings.Files = append(settings.Files, b.source(fmt.Sprint("s", i), spec))
	}
	if b.controller, err = NewController(client, nil, settings, slog.New(slog.DiscardHandler)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ended, end := context.WithCancel(context.Background())
		end()
		b.controller.Run(ended)
	})
	b.player = b.controller.Player(stage.PodKind)
	return b
}

func (b *fixture) source(name, spec string) *v1alpha1.Stage {
	source := &v1alpha1.Stage{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := yaml.UnmarshalStrict([]byte("resourceRef: {kind: Pod}\n"+spec), &source.Spec); err != nil {
		b.Fatal(err)
	}
	return source
}

// add puts one more stage in force.
func (b *fixture) add(spec string) {
	compiled, err := stage.Compile(b.source("added", spec), stage.Options{})
	if err != nil {
		b.Fatal(err)
	}
	b.controller.publish(stage.PodKind, append([]*stage.Stage{compiled}, *b.player.set.Load()...))
}

func (b *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	got := strings.TrimSpace(r.Method + " " + path.Base(r.URL.Path) + " " + r.Header.Get(transport.ImpersonateUserHeader))
	if len(b.expected) == 0 || b.expected[0].request != got {
		b.Errorf("got the request %q; want %v", got, b.expected)
		w.WriteHeader(http.StatusTeapot)
		return
	}
	body, _ := io.ReadAll(r.Body)
	next := b.expected[0]
	b.expected, b.body = b.expected[1:], string(body)
	answer, _ := yaml.Marshal(next.pod)
	answer, _ = yaml.YAMLToJSON(answer)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(next.code)
	_, _ = w.Write(answer)
}

func (b *fixture) try(pod *corev1.Pod, expected ...exchange) (Result, error) {
	b.Helper()
	b.expected = expected
	result, err := b.player.Play(b.Context(), pod, b.network)
	if len(b.expected) > 0 {
		b.Fatalf("the request %q was not made", b.expected[0].request)
	}
	return result, err
}

// play compares only whether a turn asks for another.
func (b *fixture) play(pod *corev1.Pod, want Result, expected ...exchange) {
	b.Helper()
	got, err := b.try(pod, expected...)
	if got.RequeueAfter = min(got.RequeueAfter, 1); err != nil || got != want {
		b.Fatalf("got %+v and the error %v; want %+v", got, err, want)
	}
}

func (b *fixture) due() time.Time {
	stored, _ := b.player.runs.Load(podKey())
	return stored.(*run).due
}

func podKey() workloop.Key { return workloop.Key{Namespace: "ns", Name: "web"} }

func podAt(version int, phase corev1.PodPhase) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "web", UID: "first", ResourceVersion: fmt.Sprint(version)},
		Status:     corev1.PodStatus{Phase: phase},
	}
}

func TestWhoHandlesAnUnmatchedObject(t *testing.T) {
	for name, tc := range map[string]struct {
		overlay, taken bool
		specs          []string
	}{
		"no stages": {false, false, nil},
		"replace":   {false, true, []string{running}},
		"overlay":   {true, false, []string{running}},
	} {
		t.Run(name, func(t *testing.T) {
			b, pod := newFixture(t, tc.overlay, tc.specs...), podAt(1, corev1.PodPending)
			b.play(pod, Result{Handled: tc.taken})
			if got := b.player.Handles(pod); got != tc.taken {
				t.Errorf("Takes gave %t, want %t", got, tc.taken)
			}
		})
	}
}

func TestADisregardedObjectIsLeftAlone(t *testing.T) {
	for name, specs := range map[string][]string{"no stages": nil, "a stage that matches": {pending + starts}} {
		t.Run(name, func(t *testing.T) {
			b, pod := newFixture(t, true, specs...), podAt(1, corev1.PodPending)
			pod.Labels = map[string]string{"status": "custom"}
			var err error
			if b.player.disregard, err = disregard.Parse("status=custom", ""); err != nil {
				t.Fatal(err)
			}
			if b.play(pod, Result{Handled: true}); !b.player.Handles(pod) {
				t.Error("it is left to the built-in behaviour")
			}
		})
	}
}

func TestAVersionIsPlayedOnce(t *testing.T) {
	b := newFixture(t, true, pending+starts)
	wrote := Result{Handled: true, Matched: true, Outdated: true}
	b.play(podAt(1, corev1.PodPending), wrote, exchange{"PATCH status", http.StatusOK, podAt(2, corev1.PodRunning)})
	if want := `{"metadata":{"uid":"first"},"status":{"phase":"Running"}}`; b.body != want {
		t.Errorf("sent %s, want %s", b.body, want)
	}
	b.play(podAt(1, corev1.PodPending), wrote)
	b.play(podAt(2, corev1.PodRunning), Result{})
}

func TestAStageThatChangesNothingIsNotRepeated(t *testing.T) {
	for _, spec := range []string{running + starts, running + "next: {}"} {
		newFixture(t, true, spec).play(podAt(1, corev1.PodRunning), Result{Handled: true, Matched: true})
	}
}

func TestAPendingStage(t *testing.T) {
	b := newFixture(t, false, pending+later+starts)
	waiting := Result{Handled: true, Matched: true, RequeueAfter: 1}
	b.play(podAt(1, corev1.PodPending), waiting)
	first := b.due()

	b.add(running)
	if b.play(podAt(1, corev1.PodPending), waiting); !b.due().Equal(first) {
		t.Error("a stage that does not match restarted the delay")
	}
	b.play(podAt(2, corev1.PodFailed), Result{Handled: true})
	if _, kept := b.player.runs.Load(podKey()); kept {
		t.Error("a version that matches nothing left the stage pending")
	}

	b.play(podAt(3, corev1.PodPending), waiting)
	b.add(pending + "weight: 1\nnext: {delete: true}")
	b.play(podAt(3, corev1.PodPending), Result{Handled: true, Matched: true}, exchange{"DELETE web", http.StatusOK, nil})
}

func TestImmediateNextStageNeedsNoEvent(t *testing.T) {
	b := newFixture(t, false, pending+starts+"immediateNextStage: true", running+"next: {delete: true}")
	pod := podAt(1, corev1.PodPending)
	b.play(pod, Result{Handled: true, Matched: true, Outdated: true, RequeueAfter: 1}, exchange{"PATCH status", http.StatusOK, podAt(2, corev1.PodRunning)})
	b.play(pod, Result{Handled: true, Matched: true, Outdated: true}, exchange{"DELETE web", http.StatusOK, nil})
}

func TestARetryGoesOnFromTheFailedStep(t *testing.T) {
	b := newFixture(t, false, pending+`
steps:
- patch: {subresource: status, root: status, template: 'phase: Running'}
- patch: {template: 'metadata: {labels: {a: b}}', impersonation: {username: ann}}`)
	between := podAt(2, corev1.PodRunning)
	_, err := b.try(podAt(1, corev1.PodPending), exchange{"PATCH status", http.StatusOK, between}, exchange{"PATCH web ann", http.StatusServiceUnavailable, nil})
	if err == nil {
		t.Fatal("no retry was asked for")
	}
	b.play(between, Result{Handled: true, Matched: true, Outdated: true}, exchange{"PATCH web ann", http.StatusOK, podAt(3, corev1.PodRunning)})
}

func TestARefusalIsReportedOnce(t *testing.T) {
	pod, rests := podAt(1, corev1.PodPending), Result{Handled: true, Matched: true}
	refusal := exchange{"PATCH status", http.StatusUnprocessableEntity, nil}

	b := newFixture(t, false, pending+starts)
	b.play(pod, rests, refusal, exchange{"GET web", http.StatusOK, pod}, exchange{"POST events", http.StatusCreated, nil})
	if !strings.Contains(b.body, ReasonFailed) || !strings.Contains(b.body, "stage s0: spec.next.statusTemplate") {
		t.Errorf("the event %q does not name the stage and the field", b.body)
	}
	b.play(pod, rests)

	// A failed write is not the stage's error if the object is gone.
	newFixture(t, false, pending+starts).play(pod, rests, refusal, exchange{"GET web", http.StatusNotFound, nil})
}

func TestAStageWaitsForAnAddress(t *testing.T) {
	b, pod := newFixture(t, false, pending+"next: {statusTemplate: 'podIP: {{ PodIP }}'}"), podAt(1, corev1.PodPending)
	b.network.PodIPs = func(string) ([]netip.Addr, error) { return nil, errors.New("full") }
	for _, expected := range [][]exchange{{{"POST events", http.StatusCreated, nil}}, nil} {
		if _, err := b.try(pod, expected...); err == nil {
			t.Fatal("no retry was asked for")
		}
	}
	b.network.PodIPs = func(string) ([]netip.Addr, error) { return []netip.Addr{netip.MustParseAddr("192.0.2.7")}, nil }
	b.play(pod, Result{Handled: true, Matched: true, Outdated: true}, exchange{"PATCH status", http.StatusOK, podAt(2, corev1.PodPending)})
	if !strings.Contains(b.body, `"podIP":"192.0.2.7"`) {
		t.Errorf("sent %s; want the address", b.body)
	}
}

func TestWithUID(t *testing.T) {
	for patch, want := range map[string]string{
		`{"metadata":{"labels":{"a":null}}}`: `{"metadata":{"labels":{"a":null},"uid":"u"}}`,
		`{"spec":{"n":9007199254740993}}`:    `{"metadata":{"uid":"u"},"spec":{"n":9007199254740993}}`,
		`{"metadata":null}`:                  `{"metadata":null}`,
		`{"metadata":3}`:                     `{"metadata":3}`,
	} {
		if got := string(withUID([]byte(patch), "u")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
