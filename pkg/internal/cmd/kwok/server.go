package kwok

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/soheilhy/cmux"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/handlers"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/hostexec"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/scrape"
)

// readHeaderTimeout bounds the wait for a client's first bytes, and then for its request's header.
const readHeaderTimeout = 10 * time.Second

// server answers HTTP and HTTPS on one port, as kwok's does: probes use the first, and the API server the second.
type server struct {
	listener net.Listener
	pair     tls.Certificate
	auth     *auth
	programs hostexec.Runner
	logger   *slog.Logger
}

// listen returns nil if nothing is to be served.
func (p *program) listen(client kubernetes.Interface) (*server, error) {
	own := p.settings.Options
	address := own.ServerAddress
	if address == "" && own.NodePort == 0 {
		return nil, nil
	} else if address == "" {
		address = ":" + strconv.Itoa(int(own.NodePort))
	}
	s := &server{logger: p.logger}
	var err error
	if s.pair, err = servingPair(own.TLSCertFile, own.TLSPrivateKeyFile); err != nil {
		return nil, err
	}
	if s.auth, err = newAuth(client, p.clientCAFile); err != nil {
		return nil, err
	}
	s.listener, err = net.Listen("tcp", address)
	if ip := p.getenv("POD_IP"); err != nil && ip != "" && ip == p.getenv("HOST_IP") {
		// On the host's network the port may be the real kubelet's.
		p.logger.Warn("Nothing is served", "err", err)
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w; choose another --server-address or --node-port", err)
	}
	p.logger.Info("Listening", "address", s.listener.Addr())
	return s, nil
}

func servingPair(certFile, keyFile string) (tls.Certificate, error) {
	if certFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return pair, fmt.Errorf("read --tls-cert-file and --tls-private-key-file: %w", err)
		}
		return pair, nil
	}
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("kwok-controller", nil, nil)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("make the server's certificate: %w", err)
	}
	return tls.X509KeyPair(certPEM, keyPEM)
}

// serve returns once ctx has ended and all exec and port-forward commands have exited.
func (s *server) serve(ctx context.Context, routes http.Handler) error {
	split := cmux.New(s.listener)
	split.SetReadTimeout(readHeaderTimeout)
	// auth verifies the client's certificate, as the trusted CA depends on the route.
	secure := tls.NewListener(split.Match(cmux.TLS()), &tls.Config{Certificates: []tls.Certificate{s.pair}, ClientAuth: tls.RequestClientCert})
	plain := split.Match(cmux.Any())
	web := &http.Server{
		Handler: routes, ReadHeaderTimeout: readHeaderTimeout, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(s.logger.Handler(), slog.LevelDebug),
	}
	ended := make(chan error, 3)
	go func() { ended <- web.Serve(secure) }()
	go func() { ended <- web.Serve(plain) }()
	go func() { ended <- split.Serve() }()
	select {
	case err := <-ended:
		return fmt.Errorf("serve on %s: %w", s.listener.Addr(), err)
	case <-ctx.Done():
	}
	split.Close()
	_ = web.Close()
	s.programs.Wait()
	return nil
}

func (s *server) close() { _ = s.listener.Close() }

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
	served := handlers.New(func() (*rest.Config, error) { return connection, nil }, time.Now, options.Settings, streams, scrapes, p.logger)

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
