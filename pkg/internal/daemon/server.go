package daemon

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// server serves daemonapi.
type server struct {
	http  *http.Server
	ready chan struct{}
}

// listen serves the control API and publishes its address. Actions run under
// ctx and not their request's, so a client that disconnects does not abort them halfway.
func listen(ctx context.Context, dir workdir.Dir, address string, components *components, logger *slog.Logger) (*server, error) {
	tlsConfig, err := pki.Dir(dir.PKI()).MutualTLS(pki.Internal, pki.InternalCA)
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", address, tlsConfig)
	if err != nil {
		return nil, fmt.Errorf("listen for the command line: %w", err)
	}
	routes := http.NewServeMux()
	s := &server{
		ready: make(chan struct{}),
		http:  &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug)},
	}
	fallback := http.NotFoundHandler()
	if _, simulates := components.launcher.plan.Component(componentname.KwokController); simulates {
		// This port is also kwok-controller's, for health checks and metrics.
		fallback = components.launcher.scrapes.Before(fallback)
	}
	routes.Handle("/", fallback)
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	routes.HandleFunc("GET "+daemonapi.StatusRoute, func(w http.ResponseWriter, r *http.Request) {
		status := components.status(r.Context())
		if ctx.Err() != nil {
			markStopping(status.Components)
		}
		_ = json.NewEncoder(w).Encode(status)
	})
	routes.HandleFunc("GET "+daemonapi.PodTimesRoute, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(components.podTimes())
	})
	routes.HandleFunc("GET "+daemonapi.HistoryRoute, components.launcher.serveHistory)
	routes.HandleFunc("GET "+daemonapi.CPUProfileRoute, serveCPUProfile)
	routes.HandleFunc("GET "+daemonapi.HeapProfileRoute, serveHeapProfile)
	routes.HandleFunc("GET "+daemonapi.ListenersRoute+"{name}", func(w http.ResponseWriter, r *http.Request) {
		listeners, err := components.listeners(r.PathValue("name"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		_ = json.NewEncoder(w).Encode(listeners)
	})
	routes.HandleFunc("GET "+daemonapi.ReadyRoute, s.whenReady(func(*http.Request) (daemonapi.Result, error) {
		return daemonapi.Result{}, nil
	}))
	routes.HandleFunc("POST "+daemonapi.StartRoute, s.whenReady(func(*http.Request) (daemonapi.Result, error) {
		err := components.startAll(ctx)
		if ctx.Err() != nil {
			// The daemon is stopping. Drop the connection, as its exit is about to.
			panic(http.ErrAbortHandler)
		}
		return daemonapi.Result{}, err
	}))
	routes.HandleFunc("POST "+daemonapi.ComponentRoute+"{name}/{action}", s.whenReady(func(r *http.Request) (daemonapi.Result, error) {
		return components.do(ctx, daemonapi.Action(r.PathValue("action")), r.PathValue("name"))
	}))
	if clock := components.launcher.clock; clock != nil {
		s.serveClock(ctx, routes, clock)
	}
	go func() { _ = s.http.Serve(listener) }()

	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	info, err := json.Marshal(daemonapi.Info{Address: net.JoinHostPort(ports.DialHost(host), port), Version: version.Kwokctl(), Etcd: components.launcher.plan.EtcdURL})
	if err != nil {
		return nil, err
	}
	return s, workdir.WriteFile(dir.DaemonInfo(), info)
}

// whenReady holds a request back until the daemon's start has succeeded. If
// the start fails, the connection ends with the daemon.
func (s *server) whenReady(handle func(*http.Request) (daemonapi.Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-s.ready:
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
		result, err := handle(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(result)
	}
}

// markStopping reports components as NotReady while the daemon shuts down.
func markStopping(components []daemonapi.Component) {
	for index := range components {
		if component := &components[index]; component.Status == daemonapi.Ready {
			component.Status, component.Message = daemonapi.NotReady, "the daemon is stopping"
		}
	}
}

func (s *server) close() { _ = s.http.Close() }
