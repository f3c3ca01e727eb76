// Package scrape serves what a monitoring system asks of kwok-controller: the
// endpoints of Metrics, their discovery, and the process's own health and metrics.
package scrape

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/pprof"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage/series"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet"
)

// timeout is Prometheus' own default for a scrape.
const timeout = 10 * time.Second

// Server checks no credentials: its listeners do.
type Server struct {
	Connect kubelet.Connect
	Meter   *usage.Meter
	// ResourceMetric serves series.ResourceMetric while the cluster has no Metric.
	ResourceMetric bool
	Profiling      bool
	// Plain is set if plain HTTP is served too. Discovery then names the scheme of the request.
	Plain bool
	// Target is the host:port that discovery names. If empty, it is the request's host.
	Target string
}

// HasMetrics reports whether a cluster with these kinds may have a Metric.
func (s Server) HasMetrics(kinds kwokkind.Set) bool {
	return s.ResourceMetric || kwokkind.InAPI[*v1alpha1.Metric](kinds) || len(kwokkind.InFiles[*v1alpha1.Metric](kinds)) > 0
}

// Before returns a handler that serves the Server's paths, and passes all others to next.
func (s Server) Before(next http.Handler) http.Handler {
	routes := http.NewServeMux()
	for _, path := range []string{"/healthz", "/readyz", "/livez"} {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	}
	own := sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	})
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) { own().ServeHTTP(w, r) })
	routes.Handle("/discovery/prometheus", s.reading(s.discover))
	if s.Profiling {
		routes.HandleFunc("/debug/pprof/", pprof.Index)
	} else {
		routes.Handle("/debug/pprof/", notAllowed("profiling is turned off in the KwokConfiguration"))
	}
	scrape := s.reading(s.scrape)
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, "/metrics"):
			next.ServeHTTP(w, r)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			notAllowed("metrics can only be read")(w, r)
		default:
			scrape(w, r)
		}
	})
	return routes
}

func notAllowed(reason string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, reason, http.StatusMethodNotAllowed) }
}

// view is what one request sees of the cluster.
type view struct {
	cluster   *kubelet.Cluster
	reading   *usage.Reading
	endpoints []*series.Endpoint
}

// answer returns an error, with its status, only before it has written anything.
type answer func(http.ResponseWriter, *http.Request, view) (int, error)

func (s Server) reading(answer answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeoutCause(r.Context(), timeout, fmt.Errorf("the answer is past the limit of %s", timeout))
		defer cancel()
		code := http.StatusInternalServerError
		seen, err := s.newView(ctx)
		if err == nil {
			code, err = answer(w, r.WithContext(ctx), seen)
		}
		if err != nil {
			http.Error(w, err.Error(), code)
		}
	}
}

func (s Server) newView(ctx context.Context) (seen view, err error) {
	if seen.cluster, err = s.Connect(); err != nil {
		return seen, err
	}
	if seen.reading, err = seen.cluster.ReadUsage(ctx, s.Meter); err != nil {
		return seen, err
	}
	metrics := usage.List[*v1alpha1.Metric](seen.reading, metav1.NamespaceAll)
	if len(metrics) == 0 && s.ResourceMetric {
		metrics = append(metrics, series.ResourceMetric())
	}
	for _, metric := range metrics {
		if endpoint, err := series.Compile(s.Meter.Language, metric); err != nil {
			s.Meter.Warn("Metric "+metric.Name, err)
		} else {
			seen.endpoints = append(seen.endpoints, endpoint)
		}
	}
	return seen, seen.reading.Err()
}

func (s Server) scrape(w http.ResponseWriter, r *http.Request, seen view) (int, error) {
	page, served := series.NewPage(seen.reading, s.Meter.Warn), false
	for _, endpoint := range seen.endpoints {
		name, isAsked := endpoint.NodeAt(r.URL.Path)
		if !isAsked {
			continue
		}
		served = true
		node := seen.reading.Node(name)
		if node == nil || !seen.cluster.Manages(node.ObjectMeta) {
			if name == endpoint.Name && seen.reading.Err() == nil {
				s.Meter.Warn("Metric "+name, errors.New("no simulated node has its name, so its page is empty; put {nodeName} in spec.path, or name it after a node"))
			}
			continue
		}
		if err := seen.cluster.CheckReachable(node, seen.cluster.Now()); err != nil {
			return http.StatusServiceUnavailable, err
		}
		if err := page.Add(endpoint, node); err != nil {
			return http.StatusInternalServerError, err
		}
	}
	if !served {
		return http.StatusNotFound, fmt.Errorf("no valid Metric has the path %q; /discovery/prometheus lists those that there are", r.URL.Path)
	}
	if err := seen.reading.Err(); err != nil {
		return http.StatusInternalServerError, err
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	_ = page.Write(w) // It fails only when the client has left.
	return http.StatusOK, nil
}

// targetGroup is an item of Prometheus' HTTP service discovery.
type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

func (s Server) discover(w http.ResponseWriter, r *http.Request, seen view) (int, error) {
	var names []string
	if len(seen.endpoints) > 0 {
		nodes, err := seen.cluster.Core.Nodes().List(r.Context(), metav1.ListOptions{})
		if err != nil {
			return http.StatusInternalServerError, err
		}
		for index := range nodes.Items {
			if node := &nodes.Items[index]; seen.cluster.Manages(node.ObjectMeta) {
				names = append(names, node.Name)
			}
		}
	}
	scheme := "https"
	if r.TLS == nil && s.Plain {
		scheme = "http"
	}
	groups, listed := []targetGroup{}, sets.New[string]()
	for _, endpoint := range seen.endpoints {
		for _, place := range endpoint.Targets(names) {
			// Metrics with one path share a page, whose series a second target would count twice.
			if listed.Has(place.Path) {
				continue
			}
			listed.Insert(place.Path)
			groups = append(groups, targetGroup{
				Targets: []string{cmp.Or(s.Target, r.Host)},
				// All have one address, so without an instance of its own each node's series would overwrite the others'.
				Labels: map[string]string{"instance": place.Node, "metrics_name": endpoint.Name, "__scheme__": scheme, "__metrics_path__": place.Path},
			})
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(groups)
	return http.StatusOK, nil
}
