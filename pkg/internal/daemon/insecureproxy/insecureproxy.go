// Package insecureproxy serves an API server over plain HTTP, with the rights of one client and no authentication.
package insecureproxy

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
)

// policy decides which requests the listener accepts.
type policy plan.InsecureProxy

// Serve passes requests on to server until ctx ends. It calls listening once it accepts them.
func Serve(ctx context.Context, options plan.InsecureProxy, server *rest.Config, logs io.Writer, listening func()) error {
	target, err := url.Parse(server.Host)
	if err != nil {
		return err
	}
	tlsConfig, err := rest.TLSConfigFor(server)
	if err != nil {
		return err
	}
	// This speaks HTTP/1.1, which the upgrades of exec and port-forward need.
	transport := &http.Transport{TLSClientConfig: tlsConfig, MaxIdleConnsPerHost: 64, DisableCompression: true}
	defer transport.CloseIdleConnections()
	logger := log.New(logs, "", log.LstdFlags)
	proxy := &httputil.ReverseProxy{
		Rewrite:       func(request *httputil.ProxyRequest) { request.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      logger,
	}
	listener, err := net.Listen("tcp", options.Address)
	if err != nil {
		return ports.WithHint(err, "--kube-apiserver-insecure-port")
	}
	front := &http.Server{
		Handler:           policy(options).guard(proxy),
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          logger,
		// Close does not reach upgraded connections, but this does.
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = front.Close() })()
	logger.Printf("serving %s at http://%s", target, listener.Addr())
	listening()
	return front.Serve(listener)
}

// guard rejects cross-origin requests and DNS rebinding, by which a web page in a local browser could reach the cluster.
func (o policy) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, err := url.Parse(r.Header.Get("Origin"))
		switch {
		case !o.answersTo(r.Host):
			http.Error(w, "the insecure port does not answer to this host name; use 127.0.0.1, or create the cluster with that name as --cert-san", http.StatusForbidden)
		case o.allows(r.Header.Get("Origin")):
			next.ServeHTTP(w, r)
		case err != nil || (origin.String() != "" && origin.Host != r.Host) || r.Header.Get("Sec-Fetch-Site") == "cross-site":
			http.Error(w, "the insecure port does not answer web pages of other origins; to let one in, create the cluster with --extra-args kube-apiserver=cors-allowed-origins=PATTERN", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// allows matches an origin as the API server does.
func (o policy) allows(origin string) bool {
	return origin != "" && slices.ContainsFunc(o.Origins, func(pattern *regexp.Regexp) bool { return pattern.MatchString(origin) })
}

// answersTo is false for a name that somebody else's DNS could point at loopback.
func (o policy) answersTo(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	bound, _, _ := net.SplitHostPort(o.Address)
	return !net.ParseIP(bound).IsLoopback() || net.ParseIP(host) != nil ||
		slices.ContainsFunc(append([]string{"localhost"}, o.Names...), func(name string) bool { return strings.EqualFold(name, host) })
}
