package history

import (
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// Percentiles are exact up to these counts: for the cluster, and for a namespace or queue.
	exactInTotal = 10_000
	exactInPart  = 1000
	// bucketGrowth is the ratio of a bucket's bounds. Its middle is then within 1% of all that it holds.
	bucketGrowth = 1.02
)

// distribution keeps each duration up to a limit, and from then on only counts them in buckets. Its unit is the microsecond.
type distribution struct {
	Count int     `json:"count"`
	Sum   float64 `json:"sum"`
	Min   int64   `json:"min"`
	Max   int64   `json:"max"`
	Exact []int64 `json:"exact,omitempty"`
	// Buckets count the durations up to bucketGrowth to the power of the key. Zeros have the key -1.
	Buckets map[int]int `json:"buckets,omitempty"`
}

func (d *distribution) add(duration time.Duration, exactLimit int) {
	micros := max(duration.Microseconds(), 0)
	if d.Count == 0 {
		d.Min = micros
	}
	d.Count++
	d.Sum += float64(micros)
	d.Min, d.Max = min(d.Min, micros), max(d.Max, micros)
	if d.Buckets == nil && len(d.Exact) < exactLimit {
		d.Exact = append(d.Exact, micros)
		return
	}
	if d.Buckets == nil {
		d.Buckets = map[int]int{}
		for _, earlier := range d.Exact {
			d.Buckets[bucketOf(earlier)]++
		}
		d.Exact = nil
	}
	d.Buckets[bucketOf(micros)]++
}

func bucketOf(micros int64) int {
	if micros <= 0 {
		return -1
	}
	return int(math.Ceil(math.Log(float64(micros)) / math.Log(bucketGrowth)))
}

func (d *distribution) durations() Durations {
	if d.Count == 0 {
		return Durations{}
	}
	slices.Sort(d.Exact)
	seconds := func(micros float64) *float64 { return new(math.Round(micros) / 1e6) }
	at := func(percent int) *float64 { return seconds(d.atRank((d.Count*percent + 99) / 100)) }
	return Durations{Count: d.Count, P50: at(50), P90: at(90), P99: at(99), Max: seconds(float64(d.Max)), Mean: seconds(d.Sum / float64(d.Count))}
}

// atRank counts from 1, and needs Exact sorted.
func (d *distribution) atRank(rank int) float64 {
	if rank >= 1 && rank <= len(d.Exact) {
		return float64(d.Exact[rank-1])
	}
	for _, bucket := range slices.Sorted(maps.Keys(d.Buckets)) {
		if rank -= d.Buckets[bucket]; rank > 0 {
			continue
		}
		if bucket < 0 {
			return 0
		}
		middle := 2 * math.Pow(bucketGrowth, float64(bucket)) / (bucketGrowth + 1)
		return min(max(middle, float64(d.Min)), float64(d.Max))
	}
	return float64(d.Max)
}

// waits are the distributions behind Waits.
type waits struct {
	JobWait       distribution `json:"jobWait"`
	JobCompletion distribution `json:"jobCompletion"`
	PodPending    distribution `json:"podPending"`
}

func jobWait(w *waits) *distribution       { return &w.JobWait }
func jobCompletion(w *waits) *distribution { return &w.JobCompletion }
func podPending(w *waits) *distribution    { return &w.PodPending }

// observe adds a duration for the cluster, a namespace and, unless that is empty, a queue.
func (s *stored) observe(kind func(*waits) *distribution, namespace, queue string, duration time.Duration) {
	kind(&s.Waits).add(duration, exactInTotal)
	kind(entryOrOther(s.ByNamespace, namespace, maxNamespacesOrQueues)).add(duration, exactInPart)
	if queue != "" {
		kind(entryOrOther(s.ByQueue, queue, maxNamespacesOrQueues)).add(duration, exactInPart)
	}
}

func (w *waits) summary() Waits {
	return Waits{JobWait: w.JobWait.durations(), JobCompletion: w.JobCompletion.durations(), PodPending: w.PodPending.durations()}
}
