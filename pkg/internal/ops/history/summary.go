package history

import (
	"fmt"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Decimal places, which hide the rounding errors of long sums.
const (
	seriesPlaces = 4
	totalPlaces  = 9
)

// Summary is a History, with what its limits have left out.
type Summary struct {
	History History  `json:"history"`
	Notes   []string `json:"notes"`
}

// Summary gives the figures up to now. It shares nothing with the Recorder.
func (r *Recorder) Summary(now time.Time) Summary {
	r.settle(now)
	h := History{
		Since: r.Since, Seconds: inSeconds(r.Elapsed),
		Waits: r.Waits.summary(), ByNamespace: convert(r.ByNamespace, (*waits).summary), ByQueue: convert(r.ByQueue, (*waits).summary),
		Utilization: map[corev1.ResourceName]float64{},
		ByFleet:     convert(r.ByFleet, (*nodeGroup).use), ByInstanceType: convert(r.ByInstanceType, (*nodeGroup).use),
		UnpricedNodes: r.UnpricedNodes, UnfinishedJobs: r.AbandonedJobs + len(r.OpenJobs),
		Series: Series{
			StepSeconds: stepAt(r.Elapsed).Seconds(),
			PendingPods: r.Pending.means(), RunningPods: r.Running.means(), Nodes: r.NodeCount.means(),
			Utilization: map[corev1.ResourceName][]float64{}, HPAReplicas: convert(r.Replicas, (*series).means),
		},
	}
	for name, total := range r.Resources {
		if offered := total.Allocatable.area(); offered > 0 {
			h.Utilization[name] = round(total.Requested.area()/offered, totalPlaces)
			h.Series.Utilization[name] = total.Requested.sharesOf(&total.Allocatable)
		}
	}
	var all nodeGroup
	for _, fleet := range r.ByFleet {
		all.NodeHours += fleet.NodeHours
		all.Cost += fleet.Cost
	}
	h.NodeUse = all.use()
	for _, known := range r.nodes {
		if known.exists && !known.terms.priced {
			h.UnpricedNodes++
		}
	}
	if r.FirstJob != nil && r.LastJobEnd != nil {
		h.MakespanSeconds = new(inSeconds(*r.LastJobEnd - *r.FirstJob))
	}
	disrupted := r.Disruptions
	for _, known := range r.pods {
		disrupted.add(known.disruption)
	}
	h.Preemptions, h.Evictions = disrupted.Preemptions, disrupted.Evictions
	return Summary{History: h, Notes: r.notes()}
}

func (r *Recorder) notes() (notes []string) {
	if len(r.Resources) >= maxResources {
		notes = append(notes, fmt.Sprintf("The history has only the first %d resources.", maxResources))
	}
	if len(r.Replicas) >= maxAutoscalers {
		notes = append(notes, fmt.Sprintf("The history has only the first %d HorizontalPodAutoscalers.", maxAutoscalers))
	}
	return notes
}

func (g *nodeGroup) use() NodeUse {
	return NodeUse{NodeHours: round(g.NodeHours, totalPlaces), Cost: round(g.Cost, totalPlaces)}
}

func convert[From, To any](entries map[string]From, to func(From) To) map[string]To {
	converted := make(map[string]To, len(entries))
	for name, value := range entries {
		converted[name] = to(value)
	}
	return converted
}

func inSeconds(duration time.Duration) float64 { return float64(duration.Microseconds()) / 1e6 }

func round(value float64, places int) float64 {
	scale := math.Pow10(places)
	return math.Round(value*scale) / scale
}
