package daemon

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/kwokctl/kwokctl/pkg/internal/daemon/egress"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/handlers"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/metricsapi"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/scrape"
)

// routes serve the API server's calls to kubelets and to the metrics API. They
// read from the API on demand, so they work while the simulator is stopped.
func (l *launcher) routes(life context.Context, logger *slog.Logger) ([]egress.Route, error) {
	served := l.newHandlers()
	l.scrapes = served.Scrapes
	pairs := pki.Dir(l.dir.PKI())
	var routes []egress.Route
	if l.plan.Metrics {
		handle, err := l.serveMetricsAPI(life, served.MetricsAPI)
		if err != nil {
			return nil, err
		}
		routes = append(routes, func(_ context.Context, address string) (func(net.Conn), error) {
			if !metricsapi.IsAddress(address, l.plan.MetricsEndpoint) {
				return nil, nil
			}
			return handle, nil
		})
	}
	if l.plan.Logs || l.runner != nil || kubelet.HasStreams(l.plan.Simulator.Kwok) || l.scrapes.HasMetrics(l.plan.Simulator.Kwok) {
		tlsConfig, err := serverTLS(pairs, pki.InternalCA, l.plan.KubeletClient)
		if err != nil {
			return nil, err
		}
		// Through the node proxy, the request's Host is the API server's, so discovery must name the daemon's port.
		served.Scrapes.Target = l.plan.Scrapes.Target
		handle := egress.HTTPS(life, tlsConfig, served.Scrapes.Before(served.Kubelet), logger)
		addresses := kubelet.Addresses{Port: l.plan.Simulator.KubeletPort, Nodes: l.plan.Simulator.NodeCIDRs, Services: l.plan.Simulator.ServiceCIDRs}
		routes = append(routes, func(ctx context.Context, address string) (func(net.Conn), error) {
			found, err := addresses.Has(ctx, served.Cluster, address)
			if err != nil {
				logger.Warn("look for a node's address", "address", address, "err", err)
			}
			if !found {
				return nil, nil
			}
			return handle, nil
		})
	}
	if l.runner != nil {
		routes = append(routes, l.runner.Route)
	}
	return routes, nil
}

func (l *launcher) newHandlers() handlers.Set {
	streams := kubelet.Options{SimulateLogs: l.plan.Logs, Programs: &l.programs, Targets: l.plan.Forward, RefusesStreams: l.plan.RefusesStreams}
	if l.runner != nil {
		streams.Containers = l.runner
		if l.clock != nil {
			streams.Containers = realTimeContainers{l.runner, l.clock}
		}
	}
	scrapes := scrape.Server{ResourceMetric: l.plan.Scrapes.ResourceMetric, Profiling: l.plan.Scrapes.Profiling}
	return handlers.New(l.connect, l.now, l.plan.Simulator, streams, scrapes, l.logger)
}

func (l *launcher) serveMetricsAPI(life context.Context, handler http.Handler) (func(net.Conn), error) {
	tlsConfig, err := serverTLS(pki.Dir(l.dir.PKI()), pki.FrontProxyCA, l.plan.ProxyClient)
	if err != nil {
		return nil, err
	}
	return egress.HTTPS(life, tlsConfig, handler, l.logger), nil
}

// serverTLS accepts clients signed by a CA, and the certificate in clientFile unless that is empty.
func serverTLS(pairs pki.Dir, authority, clientFile string) (*tls.Config, error) {
	config, err := pairs.MutualTLS(pki.Internal, authority)
	if err != nil || clientFile == "" {
		return config, err
	}
	chain, err := cert.CertsFromFile(clientFile)
	if err != nil {
		return nil, fmt.Errorf("read the API server's client certificate: %w", err)
	}
	config.ClientCAs.AddCert(chain[0])
	return config, nil
}

// registerMetrics creates or deletes the APIService of the metrics API, as the plan says.
func (l *launcher) registerMetrics(ctx context.Context, logger *slog.Logger) error {
	isNew := l.dir.IsUnfinished() && !l.plan.FromSnapshot
	if isNew && !l.plan.Metrics {
		return nil
	}
	began := time.Now()
	registrar, err := newClient(l, metricsapi.NewRegistrar)
	if err != nil {
		return err
	}
	if l.plan.Metrics {
		err = registrar.Register(ctx, l.plan.MetricsEndpoint)
	} else {
		err = registrar.Withdraw(ctx)
	}
	switch {
	case err == nil:
		logger.Info("reconciled the metrics API", "took", time.Since(began).Round(time.Millisecond))
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isNew:
		return fmt.Errorf("register the metrics API: %w; --simulate-metrics=false does without it", err)
	default:
		// The cause may be a user's webhook or policy, which can be fixed only in a running cluster.
		logger.Error("reconcile the metrics API", "err", err)
	}
	return nil
}
