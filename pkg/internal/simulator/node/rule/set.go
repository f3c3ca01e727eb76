// Package rule works out what NodeRules give to a node, and keeps their status.
// The package node does the giving.
package rule

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

// Gifts are things that rules give to a node, each under the key that identifies it there.
type Gifts struct {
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

// Outcome says how a Set came out for one node.
type Outcome struct {
	revision  int
	matched   []string
	conflicts []conflict
	// crowded are the matched rules for which the node had no room.
	crowded []string
	// givers names the rule behind each gift, until Against has used it.
	givers map[thing]string
}

// conflict is a thing to which two rules give different values. With no winner, the node has its own.
type conflict struct{ winner, loser, thing string }

// For returns the gifts for a node, given those of its labels that no rule
// gave. Where rules differ over a thing, the first by name decides. A rule
// gives nothing if those before it leave too little of room, in annotation bytes.
func (s Set) For(own map[string]string, room int) (Gifts, Outcome) {
	var gifts Gifts
	merger := merger{outcome: Outcome{revision: s.revision, givers: map[thing]string{}}}
	for _, rule := range s.rules {
		if rule.problem != nil || !rule.selector.Matches(labels.Set(own)) {
			continue
		}
		merger.rule = rule.name
		merger.outcome.matched = append(merger.outcome.matched, rule.name)
		if rule.bytes > room {
			merger.outcome.crowded = append(merger.outcome.crowded, rule.name)
			continue
		}
		room -= rule.bytes
		gifts.Labels = merge(&merger, "label", gifts.Labels, rule.gifts.Labels, Same)
		gifts.Annotations = merge(&merger, "annotation", gifts.Annotations, rule.gifts.Annotations, Same)
		gifts.Taints = merge(&merger, "taint", gifts.Taints, rule.gifts.Taints, Same)
		gifts.Capacity = merge(&merger, "capacity", gifts.Capacity, rule.gifts.Capacity, SameAmount)
		gifts.Conditions = merge(&merger, "condition", gifts.Conditions, rule.gifts.Conditions, Same)
	}
	return gifts, merger.outcome
}

// Against adds, as conflicts, the labels, taints and amounts of gifts for which
// a node that has been given them keeps another value.
func (o Outcome) Against(gifts, has Gifts) Outcome {
	o.conflicts = slices.Concat(o.conflicts,
		kept(o, "label", gifts.Labels, has.Labels, Same),
		kept(o, "taint", gifts.Taints, has.Taints, Same),
		kept(o, "capacity", gifts.Capacity, has.Capacity, SameAmount))
	o.givers = nil
	return o
}

func kept[K ~string, V any](o Outcome, kind string, gifts, has map[K]V, same func(V, V) bool) (conflicts []conflict) {
	for key, gift := range gifts {
		if own, set := has[key]; set && !same(own, gift) {
			conflicts = append(conflicts, conflict{loser: o.givers[thing{kind, string(key)}], thing: kind + " " + string(key)})
		}
	}
	slices.SortFunc(conflicts, func(a, b conflict) int { return strings.Compare(a.thing, b.thing) })
	return conflicts
}

type thing struct{ kind, key string }

type merger struct {
	rule    string
	outcome Outcome
}

func merge[K ~string, V any](m *merger, kind string, merged, more map[K]V, same func(V, V) bool) map[K]V {
	if merged == nil && len(more) > 0 {
		merged = make(map[K]V, len(more))
	}
	for _, key := range slices.Sorted(maps.Keys(more)) {
		id := thing{kind, string(key)}
		if earlier, given := merged[key]; !given {
			merged[key], m.outcome.givers[id] = more[key], m.rule
		} else if !same(earlier, more[key]) {
			m.outcome.conflicts = append(m.outcome.conflicts, conflict{winner: m.outcome.givers[id], loser: m.rule, thing: kind + " " + id.key})
		}
	}
	return merged
}
