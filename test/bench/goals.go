package main

import (
	"fmt"
	"slices"
)

// A goal is how many times less than the peer a subject should need.
type goal struct {
	title string
	// Its measure is the scenario's first of that unit.
	scenario string
	unit     unit
	factor   float64
}

func goals(n sizes) []goal {
	return []goal{
		{"First Deployment ready", "start", seconds, 7},
		{"Memory then", "start", mebibytes, 1 / 0.4},
		{fmt.Sprintf("%d nodes Ready", n.Nodes), "nodes", seconds, 8},
		{fmt.Sprintf("%d pods in %d Deployments", n.Pods, n.Deployments), "pods", seconds, 7},
		{"With a GPU each", "gpu", seconds, 5},
		{"Spread by host", "spread-hosts", seconds, 5},
		{"Spread by zone", "spread-zones", seconds, 5},
		{"Preferred anti-affinity", "prefer-apart", seconds, 5},
		{"Required anti-affinity", "require-apart", seconds, 5},
		{"In Jobs, to completion", "jobs", seconds, 4},
		{fmt.Sprintf("In %d Deployments", n.SmallDeployments), "small-deployments", seconds, 4},
		{"Deleting their namespace", "delete", seconds, 4},
		{"Memory when loaded", "pods", mebibytes, 1 / 0.35},
		{"CPU at rest when loaded", "idle", cores, 4},
	}
}

func (r *report) rowOf(g goal) (row, bool) {
	i := slices.IndexFunc(r.Rows, func(row row) bool { return row.Scenario == g.scenario && row.Unit == g.unit })
	if i < 0 {
		return row{}, false
	}
	return r.Rows[i], true
}
