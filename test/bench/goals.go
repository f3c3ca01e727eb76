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
		{"First Deployment ready", "start", seconds, 4},
		{"Memory then", "start", mebibytes, 2},
		{fmt.Sprintf("%d nodes Ready", n.Nodes), "nodes", seconds, 6},
		{fmt.Sprintf("%d pods in %d Deployments", n.Pods, n.Deployments), "pods", seconds, 4},
		{"The same in one Deployment", "one-deployment", seconds, 3},
		{fmt.Sprintf("The same in %d", n.SmallDeployments), "small-deployments", seconds, 3},
		{"Deleting their namespace", "delete", seconds, 1},
		{"Memory when loaded", "pods", mebibytes, 1 / 0.6},
		{"CPU at rest when loaded", "idle", cores, 3},
	}
}

func (r *report) rowOf(g goal) (row, bool) {
	i := slices.IndexFunc(r.Rows, func(row row) bool { return row.Scenario == g.scenario && row.Unit == g.unit })
	if i < 0 {
		return row{}, false
	}
	return r.Rows[i], true
}
