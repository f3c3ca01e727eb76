package report

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
)

// metric is one figure of a history.
type metric struct {
	// key is its path in the history's JSON.
	key, label string
	unit       metricUnit
	place      metricPlace
	// read returns nil if a history lacks the figure.
	read func(*history.History) *float64
}

type metricUnit int

const (
	// unitSeconds and unitLoss are those of which less is better.
	unitSeconds metricUnit = iota
	unitLoss
	unitShare
	unitLength
	unitPlain
)

// metricPlace says where a metric is shown. The JSON has all.
type metricPlace int

const (
	onlyInJSON metricPlace = iota
	inMainTable
	inWaitParts
	inNodeParts
)

// metricsOf lists the figures that any of the runs has, in the order in which they are shown.
func metricsOf(runs []Run) []metric {
	histories := historiesOf(runs)
	all := waitMetrics("", "", inMainTable, func(h *history.History) history.Waits { return h.Waits })
	all = append(all, metric{"makespanSeconds", "Makespan", unitSeconds, inMainTable, func(h *history.History) *float64 { return h.MakespanSeconds }})
	all = append(all, utilizationMetrics(histories)...)
	all = append(all, nodeMetrics("", "", inMainTable, func(h *history.History) history.NodeUse { return h.NodeUse })...)
	all = append(all,
		metric{"unpricedNodes", "Unpriced nodes", unitPlain, inMainTable, func(h *history.History) *float64 { return new(float64(h.UnpricedNodes)) }},
		metric{"preemptions", "Preemptions", unitLoss, inMainTable, func(h *history.History) *float64 { return new(float64(h.Preemptions)) }},
		metric{"evictions", "Evictions", unitLoss, inMainTable, func(h *history.History) *float64 { return new(float64(h.Evictions)) }},
		metric{"unfinishedJobs", "Unfinished Jobs", unitLoss, inMainTable, func(h *history.History) *float64 { return new(float64(h.UnfinishedJobs)) }},
		metric{"seconds", "Length of the run", unitLength, inMainTable, func(h *history.History) *float64 { return &h.Seconds }},
	)
	return slices.Concat(all,
		waitPartMetrics(histories, "byQueue", "Queue", func(h *history.History) map[string]history.Waits { return h.ByQueue }),
		waitPartMetrics(histories, "byNamespace", "Namespace", func(h *history.History) map[string]history.Waits { return h.ByNamespace }),
		nodePartMetrics(histories, "byFleet", "Fleet", func(h *history.History) map[string]history.NodeUse { return h.ByFleet }),
		nodePartMetrics(histories, "byInstanceType", "Instance type", func(h *history.History) map[string]history.NodeUse { return h.ByInstanceType }),
	)
}

func historiesOf(runs []Run) []*history.History {
	histories := make([]*history.History, len(runs))
	for index, run := range runs {
		histories[index] = run.history
	}
	return histories
}

// namesIn lists the names that any of the histories has in one of its maps.
func namesIn[Value any](histories []*history.History, entries func(*history.History) map[string]Value) []string {
	var all []map[string]Value
	for _, h := range histories {
		all = append(all, entries(h))
	}
	return sortedNames(all...)
}

func waitMetrics(keyPrefix, labelPrefix string, place metricPlace, waits func(*history.History) history.Waits) (all []metric) {
	for _, kind := range []struct {
		key, label string
		of         func(history.Waits) history.Durations
		// inMain and inParts are the statistics that those tables show.
		inMain, inParts []string
	}{
		{"jobWaitSeconds", "Job wait", func(w history.Waits) history.Durations { return w.JobWait }, []string{"mean", "p50", "p90", "p99", "max"}, []string{"mean", "p90"}},
		{"jobCompletionSeconds", "Job completion", func(w history.Waits) history.Durations { return w.JobCompletion }, []string{"count", "mean", "p90", "max"}, nil},
		{"podPendingSeconds", "Pod pending", func(w history.Waits) history.Durations { return w.PodPending }, []string{"mean", "p90", "max"}, []string{"mean"}},
	} {
		add := func(statistic string, unit metricUnit, of func(history.Durations) *float64) {
			each := metric{key: keyPrefix + kind.key + "." + statistic, label: labelPrefix + kind.label + ", " + statistic, unit: unit}
			each.read = func(h *history.History) *float64 { return of(kind.of(waits(h))) }
			if place == inMainTable && slices.Contains(kind.inMain, statistic) || place == inWaitParts && slices.Contains(kind.inParts, statistic) {
				each.place = place
			}
			all = append(all, each)
		}
		add("count", unitPlain, func(d history.Durations) *float64 { return new(float64(d.Count)) })
		add("mean", unitSeconds, func(d history.Durations) *float64 { return d.Mean })
		add("p50", unitSeconds, func(d history.Durations) *float64 { return d.P50 })
		add("p90", unitSeconds, func(d history.Durations) *float64 { return d.P90 })
		add("p99", unitSeconds, func(d history.Durations) *float64 { return d.P99 })
		add("max", unitSeconds, func(d history.Durations) *float64 { return d.Max })
	}
	return all
}

func waitPartMetrics(histories []*history.History, key, label string, parts func(*history.History) map[string]history.Waits) (all []metric) {
	names, place := namesIn(histories, parts), inWaitParts
	if key == "byNamespace" && len(names) == 1 {
		place = onlyInJSON // It would repeat the total.
	}
	for _, name := range names {
		all = append(all, waitMetrics(key+"."+name+".", label+" "+name+": ", place, func(h *history.History) history.Waits { return parts(h)[name] })...)
	}
	return all
}

func nodeMetrics(keyPrefix, labelPrefix string, place metricPlace, use func(*history.History) history.NodeUse) []metric {
	return []metric{
		{keyPrefix + "nodeHours", labelPrefix + "Node-hours", unitLoss, place, func(h *history.History) *float64 { return new(use(h).NodeHours) }},
		{keyPrefix + "cost", labelPrefix + "Cost", unitLoss, place, func(h *history.History) *float64 { return new(use(h).Cost) }},
	}
}

func nodePartMetrics(histories []*history.History, key, label string, parts func(*history.History) map[string]history.NodeUse) (all []metric) {
	names, place := namesIn(histories, parts), inNodeParts
	if len(names) == 1 {
		place = onlyInJSON // It would repeat the total.
	}
	for _, name := range names {
		all = append(all, nodeMetrics(key+"."+name+".", label+" "+name+": ", place, func(h *history.History) history.NodeUse { return parts(h)[name] })...)
	}
	return all
}

func utilizationMetrics(histories []*history.History) (all []metric) {
	add := func(name corev1.ResourceName, place metricPlace) {
		all = append(all, metric{"utilization." + string(name), "Utilization, " + string(name), unitShare, place, func(h *history.History) *float64 {
			if share, offered := h.Utilization[name]; offered {
				return &share
			}
			return nil
		}})
	}
	names := requestedResources(histories...)
	for _, name := range names {
		add(name, inMainTable)
	}
	for _, h := range histories {
		for name := range h.Utilization {
			if !slices.Contains(names, name) {
				names = append(names, name)
				add(name, onlyInJSON)
			}
		}
	}
	return all
}
