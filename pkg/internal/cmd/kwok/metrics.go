package kwok

import (
	"net/http"
	"path"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// writes measures the requests that change the cluster.
type writes struct {
	total    *prometheus.CounterVec
	duration *prometheus.HistogramVec
	parser   request.RequestInfoFactory
}

func newWrites() *writes {
	return &writes{
		total: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kwok_writes_total", Help: "Writes to the API server, by their status code, or none if no answer came.",
		}, []string{"verb", "resource", "code"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "kwok_write_duration_seconds", Help: "How long the API server took to answer a write.",
		}, []string{"verb", "resource"}),
		parser: request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")},
	}
}

func (w *writes) count(next http.RoundTripper) http.RoundTripper { return countingTransport{w, next} }

type countingTransport struct {
	*writes
	next http.RoundTripper
}

func (t countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet {
		return t.next.RoundTrip(r)
	}
	began, code := time.Now(), "none"
	response, err := t.next.RoundTrip(r)
	if err == nil {
		code = strconv.Itoa(response.StatusCode)
	}
	// A path that does not parse still gives its verb.
	info, _ := t.parser.NewRequestInfo(r)
	resource := path.Join(info.Resource, info.Subresource)
	t.total.WithLabelValues(info.Verb, resource, code).Inc()
	t.duration.WithLabelValues(info.Verb, resource).Observe(time.Since(began).Seconds())
	return response, err
}

// WrappedRoundTripper lets client-go reach the connections beneath.
func (t countingTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func newRegistry(simulator progress, writes *writes) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		writes.total, writes.duration, progressCollector{simulator})
	return registry
}

// progressCollector reads the simulator at each scrape.
type progressCollector struct{ simulator progress }

// Describe sends nothing, as the queues do not exist yet.
func (progressCollector) Describe(chan<- *prometheus.Desc) {}

func (c progressCollector) Collect(out chan<- prometheus.Metric) {
	var labels prometheus.Labels
	send := func(kind prometheus.ValueType, name string, value float64, help string) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("kwok_"+name, help, nil, labels), kind, value)
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	status := c.simulator.Status()
	send(gauge, "managed_nodes", float64(status.Nodes), "Nodes that match the selectors.")
	if replica := status.Replica; replica.Replicas > 0 {
		send(gauge, "replicas", float64(replica.Replicas), "Replicas that share the nodes.")
		send(gauge, "replica_nodes", float64(replica.Nodes), "Nodes that this replica keeps.")
		send(gauge, "leader", map[bool]float64{true: 1}[replica.Leader], "1 if this replica does the cluster-wide work.")
	}
	for name, queue := range c.simulator.Queues() {
		labels = prometheus.Labels{"queue": name}
		send(gauge, "queue_depth", float64(queue.Waiting), "Objects that wait for a worker.")
		send(gauge, "queue_lag_seconds", queue.Lag.Seconds(), "How long the first of them has waited.")
		send(gauge, "queue_failing", float64(queue.Failing), "Objects whose syncs keep failing.")
		send(counter, "queue_syncs_total", float64(queue.Syncs), "Syncs of an object.")
		send(counter, "queue_failures_total", float64(queue.Failures), "Syncs that failed, and are tried again.")
		send(counter, "queue_wait_seconds_total", queue.Waited.Seconds(), "The time for which objects have waited for a worker.")
	}
}
