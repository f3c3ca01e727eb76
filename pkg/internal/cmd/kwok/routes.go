package kwok

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/handlers"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/scrape"
)

// routes serve health and metrics without authentication, as kwok does. Whatever reads a file or runs a program requires it.
func (p *program) routes(connection *rest.Config, options simulator.Options, srv *server, health health, registry *prometheus.Registry) (http.Handler, error) {
	own, shared := p.settings.Options, p.settings.Simulation
	targets, err := p.forwardPolicy(options)
	if err != nil {
		return nil, err
	}
	debugging := ptr.Deref(own.EnableDebuggingHandlers, true)
	if own.EnableContentionProfiling {
		runtime.SetBlockProfileRate(1)
	}
	streams := kubelet.Options{SimulateLogs: *shared.SimulateLogs, Programs: &srv.programs, Targets: targets, RefusesStreams: !debugging}
	scrapes := scrape.Server{Plain: true, Profiling: debugging && ptr.Deref(own.EnableProfilingHandler, true)}
	served := handlers.New(func() (*rest.Config, error) { return connection, nil }, options.Settings, streams, scrapes, p.logger)

	routes := http.NewServeMux()
	open := served.Scrapes.Before(srv.auth.asKubelet(served.Kubelet))
	routes.Handle("/", open)
	routes.Handle("/debug/pprof/", srv.auth.asKubelet(open))
	routes.Handle("/healthz", probeHandler(health.live))
	routes.Handle("/livez", probeHandler(health.live))
	routes.Handle("/readyz", probeHandler(health.ready))
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	if *shared.SimulateMetrics {
		api := srv.auth.forAggregator(served.MetricsAPI)
		for _, path := range []string{"/apis", "/apis/", "/openapi/"} {
			routes.Handle(path, api)
		}
	}
	return routes, nil
}
