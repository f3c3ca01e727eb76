package virtualtime

import (
	"net/http"
	"runtime"
	"time"
	_ "unsafe" // for go:linkname

	"k8s.io/client-go/util/workqueue"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	"k8s.io/utils/clock"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
)

// An idle cluster's timers limit the clock's speed. This file has those fire less often that change no object.

const (
	// KindsPeriod is how often controllers look for new kinds when no CRD or APIService has changed.
	KindsPeriod = 5 * time.Minute
	// housekeepingPeriod replaces a second, for watch caches that look for due bookmarks and for the scheduler's metrics.
	housekeepingPeriod = 10 * time.Second
	// selfCheckPeriod is how often the API server compares its caches with etcd, and tells its peers, of which it has none, its address.
	selfCheckPeriod = 6 * time.Hour
)

//go:linkname queueMetrics k8s.io/client-go/util/workqueue.globalMetricsProvider
var queueMetrics workqueue.MetricsProvider

// withoutWorkTimes keeps the metrics of work queues, but for the duration of unfinished
// work. Work takes no time here, and each queue would look at that twice a second.
type withoutWorkTimes struct{ workqueue.MetricsProvider }

func (p withoutWorkTimes) NewLongestRunningProcessorSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return lastReading{p.MetricsProvider.NewLongestRunningProcessorSecondsMetric(name)}
}

// lastReading ends the goroutine that sets it, which does nothing else and unlocks its queue on the way.
type lastReading struct{ workqueue.SettableGaugeMetric }

func (r lastReading) Set(float64) {
	r.SettableGaugeMetric.Set(0)
	runtime.Goexit()
}

// CacheClock has the timers of all watch caches fire together, if they are for a second or more.
type CacheClock struct{ clock.RealClock }

// NewTimer implements clock.Clock.
func (c CacheClock) NewTimer(d time.Duration) clock.Timer {
	return cacheTimer{c.RealClock.NewTimer(untilHousekeeping(d))}
}

type cacheTimer struct{ clock.Timer }

func (t cacheTimer) Reset(d time.Duration) bool { return t.Timer.Reset(untilHousekeeping(d)) }

func untilHousekeeping(d time.Duration) time.Duration {
	if d < time.Second {
		return d
	}
	return time.Until(time.Now().Add(d).Truncate(housekeepingPeriod).Add(housekeepingPeriod))
}

// FlushMetricsSeldom is for a scheduler that does not run yet. A flush tries to read a thousand samples even if there is none.
func FlushMetricsSeldom(engine *scheduler.Scheduler) {
	recorder := *private.Field[*metrics.MetricAsyncRecorder](engine.SchedulingQueue, "metricsRecorder")
	*private.Field[time.Duration](recorder, "interval") = housekeepingPeriod
}

// keepWatching spares the informers of the inside from renewing their watches every few minutes.
func keepWatching(r *http.Request) {
	if query := r.URL.Query(); query.Get("watch") == "true" && query.Get("allowWatchBookmarks") == "true" {
		query.Set("timeoutSeconds", endlessWatch)
		r.URL.RawQuery = query.Encode()
	}
}
