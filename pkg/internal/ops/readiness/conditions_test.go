package readiness

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func decodeUnstructured(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	decoded := &unstructured.Unstructured{}
	testutil.NoError(t, yaml.Unmarshal([]byte(text), &decoded.Object))
	return decoded
}

// describe is the headline and each cause.
func describe(verdict Verdict) []string {
	lines := []string{verdict.Headline()}
	for _, cause := range verdict.Causes {
		lines = append(lines, fmt.Sprint(cause.Reason, " ", cause))
	}
	return append(lines, verdict.Notes...)
}

func TestGoals(t *testing.T) {
	const (
		isReady = "conditions: [{type: Ready, status: 'True'}]"
		done    = "Ready: 1 of 1 workload done"
		stuck   = "Stuck: 0 of 1 workload done"
	)
	for name, test := range map[string]struct {
		// The object has generation 2, and is by default called a.
		goals, workloads, want []string
		name, status, selector string
	}{
		"no generation is reported": {goals: []string{"w=ready"}, status: isReady, want: []string{done}},
		"an old status":             {goals: []string{"w=Ready"}, status: "observedGeneration: 1, " + isReady, want: []string{stuck, "NotObserved 1 Rollout: " + unseen}},
		"an old condition in a new status": {
			goals: []string{"w=Ready"}, status: "observedGeneration: 2, conditions: [{type: Ready, status: 'True', observedGeneration: 1}]",
			want: []string{stuck, "NotObserved 1 Rollout: " + unseen},
		},
		"a new condition in an old status": {
			goals: []string{"w=Ready"}, status: "observedGeneration: 1, conditions: [{type: Ready, status: 'True', observedGeneration: 2}]", want: []string{done},
		},
		"a missing condition is not False": {goals: []string{"w=Broken=False"}, status: isReady, want: []string{stuck, "ConditionNotMet 1 Rollout: has no condition Broken"}},
		"conditions of another shape":      {goals: []string{"w=Ready"}, status: "conditions: [Ready, {type: 1}]", want: []string{stuck, "ConditionNotMet 1 Rollout: has no condition Ready"}},
		"two goals, one met":               {goals: []string{"w=Ready=False", "w=Ready"}, status: isReady, want: []string{stuck, "ConditionNotMet 1 Rollout: Ready is True, not False"}},
		"two goals, one cause":             {goals: []string{"w=A", "w=B"}, status: "observedGeneration: 1", want: []string{stuck, "NotObserved 1 Rollout: " + unseen}},
		"being deleted": {
			goals: []string{"w/a=Ready"}, name: "a, deletionTimestamp: '2026-01-01T00:00:00Z'", status: isReady, want: []string{stuck, "NotFound 1 Rollout: does not exist yet"},
		},
		"a workload that is rolled out": {
			goals: []string{"w=Synced"}, name: "web", workloads: deployment("", rolledOut), want: []string{stuck, "ConditionNotMet 1 Deployment: has no condition Synced"},
		},
		"a workload that is not": {
			goals: []string{"w=Ready"}, name: "web", status: isReady, workloads: deployment("", outdated), want: []string{stuck, "InProgress 1 Deployment: " + rolling},
		},
		"the selector leaves it out": {
			goals: []string{"w=Ready"}, status: isReady, selector: "app=web", workloads: deployment("", rolledOut),
			want: []string{"Stuck: 1 of 2 workloads done", "NotFound 1 Rollout: does not exist yet"},
		},
		"a name overrides the selector": {
			goals: []string{"w/a=Ready"}, status: isReady, selector: "app=web", workloads: deployment("", rolledOut), want: []string{"Ready: 2 of 2 workloads done"},
		},
		"the selector must still match": {
			goals: []string{"w/a=Ready"}, status: isReady, selector: "app=wbe", want: []string{"Stuck: 1 of 1 workload done", "no workload matches the selector"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			objects := decode(t, test.workloads, trim)
			objects.Scope.Selector = testutil.Must(labels.Parse(test.selector))(t)
			if test.name == "" {
				test.name = "a"
			}
			for _, text := range test.goals {
				goal := &resolvedGoal{Goal: testutil.Must(ParseGoal(text))(t)}
				goal.resource.Kind = "Rollout"
				objects.goals = append(objects.goals, goal)
				objects.goalObjects = append(objects.goalObjects, goalObject{goal, decodeUnstructured(t, object("Rollout", test.name, "", "status: {"+test.status+"}"))})
			}
			if got := describe(Judge(objects)); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
