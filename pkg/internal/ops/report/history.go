package report

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
)

// historyView is a History, laid out.
type historyView struct {
	*history.History
	// Resources are those that pods have requested.
	Resources []corev1.ResourceName
	Charts    []seriesChart
	WaitParts []waitsPart
	NodeParts []nodesPart
}

type waitsPart struct {
	Kind, Name string
	history.Waits
}

type nodesPart struct {
	Kind, Name string
	history.NodeUse
}

// newHistoryView is nil without a history.
func newHistoryView(h *history.History) *historyView {
	if h == nil {
		return nil
	}
	v := &historyView{History: h, Resources: requestedResources(h)}
	var utilization, replicas []series
	for _, name := range v.Resources {
		utilization = append(utilization, seriesOf(h, string(name), h.Series.Utilization[name]))
	}
	for _, name := range sortedNames(h.Series.HPAReplicas) {
		replicas = append(replicas, seriesOf(h, name, h.Series.HPAReplicas[name]))
	}
	v.Charts = []seriesChart{
		newSeriesChart("Pods", counts, seriesOf(h, "running", h.Series.RunningPods), seriesOf(h, "pending", h.Series.PendingPods)),
		newSeriesChart("Nodes", counts, seriesOf(h, "nodes", h.Series.Nodes)),
	}
	if len(utilization) > 0 {
		v.Charts = append(v.Charts, newSeriesChart("Utilization", shares, utilization...))
	}
	if len(replicas) > 0 {
		v.Charts = append(v.Charts, newSeriesChart("HPA replicas", counts, replicas...))
	}

	for _, name := range sortedNames(h.ByQueue) {
		v.WaitParts = append(v.WaitParts, waitsPart{"Queue", name, h.ByQueue[name]})
	}
	// A single namespace would repeat the total.
	if len(h.ByNamespace) > 1 {
		for _, name := range sortedNames(h.ByNamespace) {
			v.WaitParts = append(v.WaitParts, waitsPart{"Namespace", name, h.ByNamespace[name]})
		}
	}
	for _, name := range sortedNames(h.ByFleet) {
		v.NodeParts = append(v.NodeParts, nodesPart{"Fleet", name, h.ByFleet[name]})
	}
	for _, name := range sortedNames(h.ByInstanceType) {
		if name != history.None || len(h.ByInstanceType) > 1 {
			v.NodeParts = append(v.NodeParts, nodesPart{"Instance type", name, h.ByInstanceType[name]})
		}
	}
	return v
}

func seriesOf(h *history.History, name string, values []float64) series {
	return series{name: name, values: values, step: h.Series.StepSeconds, seconds: h.Seconds}
}

// requestedResources are those that pods have requested in any of the histories. A count of pods comes last, as it is seldom the limit.
func requestedResources(histories ...*history.History) []corev1.ResourceName {
	found := map[corev1.ResourceName]Usage{}
	for _, h := range histories {
		for name, share := range h.Utilization {
			if share > 0 {
				found[name] = Usage{}
			}
		}
	}
	names := resourceNames(found)
	if index := slices.Index(names, corev1.ResourcePods); index >= 0 {
		names = append(slices.Delete(names, index, index+1), corev1.ResourcePods)
	}
	return names
}

// sortedNames are the keys of all the maps.
func sortedNames[Value any](all ...map[string]Value) []string {
	var names []string
	for _, entries := range all {
		names = slices.AppendSeq(names, maps.Keys(entries))
	}
	slices.SortFunc(names, compareNatural)
	return slices.Compact(names)
}
