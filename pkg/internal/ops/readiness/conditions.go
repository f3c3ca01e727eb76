package readiness

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// addGoals counts an object once, even if it has several goals or is a workload too.
func (s *survey) addGoals() {
	if len(s.objects.goals) == 0 {
		return
	}
	known := make(map[types.UID]*workload, len(s.workloads))
	for _, w := range s.workloads {
		known[w.uid] = w
	}
	haveObjects := sets.New[*resolvedGoal]()
	for _, match := range s.objects.goalObjects {
		goal, object := match.goal, match.object
		if object.GetDeletionTimestamp() != nil {
			continue
		}
		// A name overrides the selector.
		if s.selects(object) {
			s.selected = true
		} else if goal.Name == "" {
			continue
		}
		haveObjects.Insert(goal)
		w := known[object.GetUID()]
		if w == nil {
			w = &workload{Workload: Workload{Kind: goal.resource.Kind, Namespace: object.GetNamespace(), Name: object.GetName(), Wanted: 1}, custom: true, done: true}
			known[object.GetUID()] = w
			s.record(w)
		}
		if problem, met := goal.check(object); !met {
			if w.complete() {
				s.done--
			}
			w.unmet = append(w.unmet, problem)
		}
	}
	for _, goal := range s.objects.goals {
		if !haveObjects.Has(goal) {
			s.record(&workload{
				Workload: Workload{Kind: goal.resource.Kind, Namespace: goal.namespace(s.objects.Scope), Name: cmp.Or(goal.Name, "*"), Wanted: 1},
				custom:   true, blocker: finding{reason: NotFound, summary: "does not exist yet"},
			})
		}
	}
}

// check returns why an object has not reached the goal.
func (g Goal) check(object *unstructured.Unstructured) (problem finding, met bool) {
	condition, found := findCondition(object, g.Condition)
	// As for kubectl, the condition's own generation comes first. Not every controller reports one.
	seen := condition.ObservedGeneration
	if seen == 0 {
		seen, _, _ = unstructured.NestedInt64(object.Object, "status", "observedGeneration")
	}
	switch {
	case seen != 0 && seen < object.GetGeneration():
		return notObserved, false
	case !found:
		var others []string
		for _, other := range conditions(object) {
			others = append(others, other.Type)
		}
		problem = finding{reason: ConditionNotMet, summary: "has no condition " + g.Condition}
		if len(others) > 0 {
			problem.message = "it has " + strings.Join(others, ", ")
		}
		return problem, false
	case !strings.EqualFold(string(condition.Status), string(g.Status)):
		summary := fmt.Sprintf("%s is %s, not %s", condition.Type, condition.Status, g.Status)
		return finding{ConditionNotMet, withDetail(summary, condition.Reason), condition.Message}, false
	}
	return finding{}, true
}

// findCondition ignores case, as kubectl does.
func findCondition(object *unstructured.Unstructured, name string) (metav1.Condition, bool) {
	for _, condition := range conditions(object) {
		if strings.EqualFold(condition.Type, name) {
			return condition, true
		}
	}
	return metav1.Condition{}, false
}

// conditions reads field by field, because a custom type's conditions need not follow metav1.Condition.
func conditions(object *unstructured.Unstructured) (all []metav1.Condition) {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	list, _ := value.([]any)
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			generation, _, _ := unstructured.NestedInt64(fields, "observedGeneration")
			all = append(all, metav1.Condition{
				Type: stringField(fields, "type"), Status: metav1.ConditionStatus(stringField(fields, "status")),
				Reason: stringField(fields, "reason"), Message: stringField(fields, "message"), ObservedGeneration: generation,
			})
		}
	}
	return all
}

// stringField is empty for a field that is missing, or not a string.
func stringField(object map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedString(object, path...)
	return value
}
