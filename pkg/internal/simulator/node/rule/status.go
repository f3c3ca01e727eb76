package rule

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
)

const (
	// conditionConflicted is True while another rule, or a node's own value, overrules this one.
	conditionConflicted = "Conflicted"
	// maxConflicts is how many a message names.
	maxConflicts = 5
)

// tally sums the outcomes of all managed nodes. Its size does not grow with the number of nodes.
type tally struct {
	revisions map[int]int
	matched   map[string]int
	oversized map[string]int
	conflicts map[conflict]int
}

func newTally() tally {
	return tally{revisions: map[int]int{}, matched: map[string]int{}, oversized: map[string]int{}, conflicts: map[conflict]int{}}
}

// add counts an outcome in, with a delta of 1, or out, with -1.
func (t tally) add(outcome Outcome, delta int) {
	count(t.revisions, delta, outcome.revision)
	count(t.matched, delta, outcome.matched...)
	count(t.oversized, delta, outcome.oversized...)
	count(t.conflicts, delta, outcome.conflicts...)
}

func count[K comparable](counts map[K]int, delta int, keys ...K) {
	for _, key := range keys {
		if counts[key] += delta; counts[key] == 0 {
			delete(counts, key)
		}
	}
}

// status returns the status that follows current. Its messages hold no counts, so they seldom change.
func (t tally) status(rule *compiled, current v1alpha1.NodeRuleStatus) v1alpha1.NodeRuleStatus {
	status := v1alpha1.NodeRuleStatus{
		ObservedGeneration: rule.generation,
		MatchedNodes:       int32(t.matched[rule.name]),
		Conditions:         slices.Clone(current.Conditions),
	}
	set := func(kind string, value metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: reason, Message: fmt.Sprintf("%.4000s", message), ObservedGeneration: rule.generation,
		})
	}
	meta.SetStatusCondition(&status.Conditions, crd.Accepted(rule.generation, rule.problem))
	if lost := t.lost(rule.name); lost != "" {
		set(conditionConflicted, metav1.ConditionTrue, "Overruled", lost)
	} else {
		set(conditionConflicted, metav1.ConditionFalse, "NoConflict", "")
	}
	switch {
	case rule.problem != nil:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, "Invalid", rule.problem.Error())
	case t.oversized[rule.name] > 0:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, "NoRoom",
			"some nodes get nothing from this rule, as its record would take their annotations past 256 KiB: shrink it, or the rules before it by name")
	case slices.ContainsFunc(slices.Collect(maps.Keys(t.revisions)), func(revision int) bool { return revision < rule.since }):
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, "Applying", "not every node has been written yet")
	default:
		set(v1alpha1.ConditionReady, metav1.ConditionTrue, "Applied", "")
	}
	return status
}

func (t tally) lost(name string) string {
	var lost []string
	for conflict := range t.conflicts {
		if conflict.loser == name && conflict.winner == "" {
			lost = append(lost, "a node keeps its own "+conflict.field)
		} else if conflict.loser == name {
			lost = append(lost, fmt.Sprintf("rule %s decides %s", conflict.winner, conflict.field))
		}
	}
	slices.Sort(lost)
	if len(lost) > maxConflicts {
		lost = append(lost[:maxConflicts], "and more")
	}
	return strings.Join(lost, "; ")
}
