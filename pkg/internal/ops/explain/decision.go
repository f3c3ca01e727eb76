// Package explain records a scheduler's decisions, and explains why a pod was scheduled to its node or is still pending.
package explain

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Decision is one attempt to schedule a pod.
type Decision struct {
	// Pod is NAMESPACE/NAME.
	Pod string `json:"pod"`
	// UID is empty in a decision that was read from a log.
	UID  types.UID `json:"uid,omitempty"`
	Time time.Time `json:"time"`
	// Node is the one chosen, if any.
	Node     string `json:"node,omitempty"`
	Examined int    `json:"examined,omitempty"`
	Feasible int    `json:"feasible,omitempty"`
	// HasRefusals is true if Refusals is complete. A scheduler's log does not name the nodes that were filtered out.
	HasRefusals bool        `json:"hasRefusals,omitempty"`
	Refusals    []Refusal   `json:"refusals,omitempty"`
	Scores      []NodeScore `json:"scores,omitempty"`
}

// Refusal is the nodes that one plugin refused for one reason.
type Refusal struct {
	Plugin string `json:"plugin"`
	Reason string `json:"reason"`
	Count  int    `json:"count"`
	// Nodes is empty if the plugin refused before any node was looked at.
	Nodes []string `json:"nodes,omitempty"`
}

// NodeScore is what each plugin gave a node, after weighting.
type NodeScore struct {
	Node    string           `json:"node"`
	Total   int64            `json:"total"`
	Plugins map[string]int64 `json:"plugins"`
}

// Cause is why one node was refused.
type Cause struct{ Plugin, Reason string }

// Group gathers nodes by their cause, in no order.
func Group(causes map[string]Cause) []Refusal {
	nodes := map[Cause][]string{}
	for node, cause := range causes {
		nodes[cause] = append(nodes[cause], node)
	}
	var refusals []Refusal
	for cause, names := range nodes {
		slices.Sort(names)
		refusals = append(refusals, Refusal{Plugin: cause.Plugin, Reason: cause.Reason, Count: len(names), Nodes: names})
	}
	return refusals
}

func largestFirst(a, b Refusal) int {
	return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Plugin, b.Plugin), cmp.Compare(a.Reason, b.Reason))
}
