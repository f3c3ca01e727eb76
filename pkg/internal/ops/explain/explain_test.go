package explain

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
)

func at(second int64) metav1.Time { return metav1.NewTime(time.Unix(second, 0)) }

// podOn was created at second 10. Its UID is its name.
func podOn(name, node string, boundAt int64) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), CreationTimestamp: at(10)},
		Spec:       corev1.PodSpec{NodeName: node},
		Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: at(boundAt)}}},
	}
}

func TestDecisionMatchesPod(t *testing.T) {
	for name, test := range map[string]struct {
		decision Decision
		node     string
		want     bool
	}{
		"its own":                    {Decision{UID: "a", Node: "n1"}, "n1", true},
		"chosen but not yet bound":   {Decision{UID: "a", Node: "n1"}, "", true},
		"another pod's of that name": {Decision{UID: "b", Node: "n1"}, "n1", false},
		"an earlier failure":         {Decision{UID: "a"}, "n1", false},
		"logged":                     {Decision{Time: at(10).Time, Node: "n1"}, "n1", true},
		"logged before it was made":  {Decision{Time: at(9).Time, Node: "n1"}, "n1", false},
		"an earlier pod's binding":   {Decision{Time: at(10).Time, Node: "n1"}, "", false},
	} {
		if got := test.decision.matches(podOn("a", test.node, 20)); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestRecomputingLeavesOutWhatCameLaterOrIsKnownToHavePassed(t *testing.T) {
	node := func(name string, created int64) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: at(created)}}
	}
	pod, dir := podOn("a", "n1", 20), t.TempDir()
	storeOf(t, dir, Decision{Pod: "ns/a", Time: at(20).Time, Node: "n1", Scores: []NodeScore{{Node: "n0", Total: 5}, {Node: "n1", Total: 5}}})
	explainer := Explainer{
		Dir:    dir,
		Client: fake.NewClientset(pod, podOn("before", "n2", 19), podOn("after", "n2", 21), node("n0", 1), node("n1", 1), node("n2", 1), node("late", 21)),
		Filter: func(_ context.Context, pod *corev1.Pod, state ClusterState) ([]Refusal, error) {
			if pod.Spec.NodeName != "" || len(state.Pods) != 1 || state.Pods[0].Name != "before" {
				t.Errorf("got a pod on %q among %v", pod.Spec.NodeName, state.Pods)
			}
			causes := map[string]Cause{}
			for _, node := range state.Nodes {
				causes[node.Name] = Cause{Plugin: "All"}
			}
			return Group(causes), nil
		},
	}
	got, err := explainer.Pod(t.Context(), pod)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]Refusal{{Plugin: "All", Count: 1, Nodes: []string{"n2"}}}, got.Refusals); diff != "" || got.RefusalsSource != Recomputed || got.Scores[0].Node != "n1" {
		t.Errorf("got %+v\n%s", got, diff)
	}
}

func TestMissingRecordAddsANote(t *testing.T) {
	none := func(context.Context, *corev1.Pod, ClusterState) ([]Refusal, error) { return nil, nil }
	got, err := Explainer{Dir: t.TempDir(), Client: fake.NewClientset(), Filter: none}.Pod(t.Context(), podOn("a", "n1", 20))
	if err != nil || !strings.Contains(got.Notes[0], "at most 128 MiB") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTextFitsAScreenWithThousandsOfNodes(t *testing.T) {
	explanation, causes := Explanation{Node: "n0"}, map[string]Cause{}
	for index := range 5000 {
		causes[fmt.Sprint("r", index)] = Cause{Plugin: "TaintToleration", Reason: fmt.Sprint("taint\n", index%50)}
		explanation.Scores = append(explanation.Scores, NodeScore{Node: fmt.Sprint("n", index), Total: 9, Plugins: map[string]int64{"Fit": 9}})
	}
	explanation.Refusals = Group(causes)
	var text strings.Builder
	if err := explanation.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{" and 97 more\n", "10 of 50 reasons", "5 of 5000 scored nodes", "5000 nodes tied", "SCORE   n0   n1   n2   n3   n4\nFit     9 "} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in:\n%s", want, &text)
		}
	}
	if lines := strings.Count(text.String(), "\n"); lines > 24 {
		t.Errorf("%d lines:\n%s", lines, &text)
	}
}

func TestTextEscapesControlCharacters(t *testing.T) {
	explanation := Explanation{Message: "a\x1b[2J\nb", Refusals: []Refusal{{Plugin: "Extender", Reason: "c\x1b[2J"}}}
	var text strings.Builder
	if err := explanation.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`a\x1b[2J b`, `c\x1b[2J`} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in %q", want, &text)
		}
	}
}
