package report

import (
	"fmt"
	"math"
)

// Comparison is runs side by side. Its JSON tags are the output of `report --compare -o json`.
type Comparison struct {
	Runs []Run `json:"runs"`
	// Notes say why the figures may mislead.
	Notes []string `json:"notes"`
	// Metrics are by their path in a report's history, as in "jobWaitSeconds.mean".
	Metrics map[string]Compared `json:"metrics"`

	order []metric
}

// Compared has one entry for each run, which is null where there is no such number.
type Compared struct {
	Values []*float64 `json:"values"`
	// Differences are from the first run.
	Differences []*float64 `json:"differences"`
	// RelativeDifferences are fractions of the first run's value.
	RelativeDifferences []*float64 `json:"relativeDifferences"`
}

// Compare measures each run against the first.
func Compare(runs []Run) *Comparison {
	c := &Comparison{Runs: runs, Notes: cautions(runs), Metrics: map[string]Compared{}, order: metricsOf(runs)}
	// The history's own precision, which hides the rounding errors of a subtraction.
	const places = 9
	for _, each := range c.order {
		var compared Compared
		base := each.read(runs[0].history)
		for _, run := range runs {
			var difference, relative *float64
			value := each.read(run.history)
			if value != nil && base != nil {
				difference = new(rounded(*value-*base, places))
				if *difference == 0 {
					relative = new(0.0)
				} else if *base >= math.Pow10(-places) {
					relative = new(rounded(*difference / *base, places))
				}
			}
			compared.Values = append(compared.Values, value)
			compared.Differences = append(compared.Differences, difference)
			compared.RelativeDifferences = append(compared.RelativeDifferences, relative)
		}
		c.Metrics[each.key] = compared
	}
	return c
}

func cautions(runs []Run) []string {
	notes := []string{}
	jobs := func(run Run) int { return run.history.JobCompletion.Count + run.history.UnfinishedJobs }
	hasCost := false
	for _, run := range runs {
		hasCost = hasCost || run.history.Cost > 0
	}
	for _, run := range runs {
		if first := runs[0]; jobs(run) != jobs(first) {
			notes = append(notes, fmt.Sprintf("%s had %s and %s had %s, so their workloads differ.", first.Name, count(jobs(first), "Job"), run.Name, comma(jobs(run))))
		}
		if unfinished := run.history.UnfinishedJobs; unfinished > 0 {
			notes = append(notes, fmt.Sprintf("%s has %s, and a wait that has not ended is not counted.", run.Name, count(unfinished, "unfinished Job")))
		}
		if unpriced := run.history.UnpricedNodes; unpriced > 0 && hasCost {
			notes = append(notes, fmt.Sprintf("The cost of %s leaves out %s with no price.", run.Name, count(unpriced, "node")))
		}
	}
	return notes
}
