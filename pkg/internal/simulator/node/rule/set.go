// Package rule computes the fields that NodeRules set on a node,
// and writes the rules' status. Package node applies the fields.
package rule

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

// Fields are the values that rules set on a node, each under the key that identifies it there.
type Fields struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Taints holds values by TaintKey.
	Taints     map[string]string                      `json:"taints,omitempty"`
	Capacity   corev1.ResourceList                    `json:"capacity,omitempty"`
	Conditions map[corev1.NodeConditionType]Condition `json:"conditions,omitempty"`
}

// Condition is a node's condition without its type and times.
type Condition struct {
	Status  corev1.ConditionStatus `json:"status"`
	Reason  string                 `json:"reason,omitempty"`
	Message string                 `json:"message,omitempty"`
}

// TaintKey identifies a taint among those of a node.
func TaintKey(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }

// Taint is the inverse of TaintKey.
func Taint(key, value string) corev1.Taint {
	name, effect, _ := strings.Cut(key, ":")
	return corev1.Taint{Key: name, Value: value, Effect: corev1.TaintEffect(effect)}
}

// Set is the rules of a cluster at one moment. It never changes. The zero value has no rule.
type Set struct {
	// revision counts the changes that led to the Set.
	revision int
	rules    []*compiled // by name
}

// With returns the Set in which rule replaces any other of its name.
func (s Set) With(rule *v1alpha1.NodeRule) Set {
	next := s.Without(rule.Name)
	i, _ := next.find(rule.Name)
	next.rules = slices.Insert(next.rules, i, compile(rule, next.revision))
	return next
}

// Without returns the Set that lacks the named rule.
func (s Set) Without(name string) Set {
	rules := slices.DeleteFunc(slices.Clone(s.rules), func(rule *compiled) bool { return rule.name == name })
	return Set{revision: s.revision + 1, rules: rules}
}

func (s Set) find(name string) (int, bool) {
	return slices.BinarySearchFunc(s.rules, name, func(rule *compiled, name string) int { return strings.Compare(rule.name, name) })
}

// Outcome is the result of evaluating a Set for one node.
type Outcome struct {
	revision  int
	matched   []string
	conflicts []conflict
	// oversized are the matched rules that did not fit in the node's annotations.
	oversized []string
	// owners names the rule that set each field, until WithOverrides has used it.
	owners map[fieldID]string
}

// conflict is a field that two rules set to different values. If winner is empty, the node's own value wins.
type conflict struct{ winner, loser, field string }

// For returns the fields for a node, given the labels that no rule applied. If
// rules conflict over a field, the first by name wins. A rule is skipped if it
// needs more annotation bytes than the rules before it have left of budget.
func (s Set) For(own map[string]string, budget int) (Fields, Outcome) {
	var fields Fields
	combiner := combiner{outcome: Outcome{revision: s.revision, owners: map[fieldID]string{}}}
	for _, rule := range s.rules {
		if rule.problem != nil || !rule.selector.Matches(labels.Set(own)) {
			continue
		}
		combiner.rule = rule.name
		combiner.outcome.matched = append(combiner.outcome.matched, rule.name)
		if rule.bytes > budget {
			combiner.outcome.oversized = append(combiner.outcome.oversized, rule.name)
			continue
		}
		budget -= rule.bytes
		fields.Labels = combine(&combiner, "label", fields.Labels, rule.fields.Labels, Same)
		fields.Annotations = combine(&combiner, "annotation", fields.Annotations, rule.fields.Annotations, Same)
		fields.Taints = combine(&combiner, "taint", fields.Taints, rule.fields.Taints, Same)
		fields.Capacity = combine(&combiner, "capacity", fields.Capacity, rule.fields.Capacity, SameAmount)
		fields.Conditions = combine(&combiner, "condition", fields.Conditions, rule.fields.Conditions, Same)
	}
	return fields, combiner.outcome
}

// WithOverrides adds a conflict for each label, taint and amount in fields for which the node has kept another value.
func (o Outcome) WithOverrides(fields, has Fields) Outcome {
	o.conflicts = slices.Concat(o.conflicts,
		overridden(o, "label", fields.Labels, has.Labels, Same),
		overridden(o, "taint", fields.Taints, has.Taints, Same),
		overridden(o, "capacity", fields.Capacity, has.Capacity, SameAmount))
	o.owners = nil
	return o
}

func overridden[K ~string, V any](o Outcome, kind string, fields, has map[K]V, same func(V, V) bool) (conflicts []conflict) {
	for key, value := range fields {
		if own, set := has[key]; set && !same(own, value) {
			conflicts = append(conflicts, conflict{loser: o.owners[fieldID{kind, string(key)}], field: kind + " " + string(key)})
		}
	}
	slices.SortFunc(conflicts, func(a, b conflict) int { return strings.Compare(a.field, b.field) })
	return conflicts
}

type fieldID struct{ kind, key string }

type combiner struct {
	rule    string
	outcome Outcome
}

func combine[K ~string, V any](c *combiner, kind string, merged, more map[K]V, same func(V, V) bool) map[K]V {
	if merged == nil && len(more) > 0 {
		merged = make(map[K]V, len(more))
	}
	for _, key := range slices.Sorted(maps.Keys(more)) {
		id := fieldID{kind, string(key)}
		if earlier, set := merged[key]; !set {
			merged[key], c.outcome.owners[id] = more[key], c.rule
		} else if !same(earlier, more[key]) {
			c.outcome.conflicts = append(c.outcome.conflicts, conflict{winner: c.outcome.owners[id], loser: c.rule, field: kind + " " + id.key})
		}
	}
	return merged
}
