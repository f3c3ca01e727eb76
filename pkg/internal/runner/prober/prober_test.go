package prober

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func parseProbe(t *testing.T, text string) *corev1.Probe {
	t.Helper()
	spec := &corev1.Probe{}
	if err := yaml.UnmarshalStrict([]byte(text), spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestNetworkProbes(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/bad" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	plain, secure, rpc := httptest.NewServer(handler), httptest.NewTLSServer(handler), grpc.NewServer()
	defer plain.Close()
	defer secure.Close()
	defer rpc.Stop()
	states := health.NewServer()
	states.SetServingStatus("down", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	grpc_health_v1.RegisterHealthServer(rpc, states)
	listener := httptest.NewUnstartedServer(nil).Listener
	go func() { _ = rpc.Serve(listener) }()

	ports := map[string]net.Listener{"10.0.0.1:80": plain.Listener, "10.0.0.1:443": secure.Listener, "10.0.0.1:50": listener}
	container := Container{
		Spec: &corev1.Container{Ports: []corev1.ContainerPort{{Name: "web", ContainerPort: 80}}}, PodIP: "10.0.0.1",
		Dial: func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
			if server := ports[address.String()]; server != nil {
				return (&net.Dialer{}).DialContext(ctx, "tcp", server.Addr().String())
			}
			return nil, fmt.Errorf("%s refused", address)
		},
	}
	for spec, want := range map[string]string{
		"httpGet: {port: web, scheme: HTTP}":            "<nil>",
		"httpGet: {port: 443, scheme: HTTPS}":           "<nil>",
		"httpGet: {port: 80, scheme: HTTP, path: /bad}": "statuscode: 503",
		"tcpSocket: {port: web}":                        "<nil>",
		"tcpSocket: {port: 81}":                         "10.0.0.1:81 refused",
		"tcpSocket: {port: 80, host: example.test}":     "must be an IP address",
		"grpc: {port: 50}":                              "<nil>",
		"grpc: {port: 50, service: down}":               "NOT_SERVING",
	} {
		if got := fmt.Sprint(container.probe(t.Context(), parseProbe(t, spec+"\ntimeoutSeconds: 60"))); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", spec, got, want)
		}
	}
}

func TestWatch(t *testing.T) {
	const every10 = "exec: {command: [check]}\nperiodSeconds: 10\nfailureThreshold: 2\n"
	for _, test := range []struct {
		name string
		kind Kind
		spec string
		// The program is healthy between these two times.
		from, until time.Duration
		want        []string
		warnings    int
	}{
		{"readiness does not wait for its period", Readiness, every10, time.Second, 25 * time.Second, []string{"1s true", "41s false"}, 4},
		{"but for its initial delay", Readiness, every10 + "initialDelaySeconds: 5", 0, time.Hour, []string{"5s true"}, 0},
		{"and for its success threshold", Readiness, every10 + "successThreshold: 3", 0, time.Hour, []string{"20s true"}, 0},
		{"extra tries do not fail a startup", Startup, every10, time.Hour, time.Hour, []string{"11s false"}, 6},
		{"liveness has no extra tries", Liveness, every10, 3 * time.Second, time.Hour, []string{"11s true"}, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began, warnings := time.Now(), 0
				container := Container{
					Warn: func(string, string) { warnings++ },
					Exec: func(context.Context, []string, io.Writer) (int, error) {
						if age := time.Since(began); age >= test.from && age < test.until {
							return 0, nil
						}
						return 1, nil
					},
				}
				ctx, cancel := context.WithTimeout(t.Context(), 55*time.Second)
				defer cancel()
				var got []string
				for healthy := range container.Watch(ctx, test.kind, parseProbe(t, test.spec), began) {
					got = append(got, fmt.Sprint(time.Since(began).Truncate(time.Second), healthy))
				}
				if !slices.Equal(got, test.want) || warnings != test.warnings {
					t.Errorf("got %q and %d warnings, want %q and %d", got, warnings, test.want, test.warnings)
				}
			})
		})
	}
}
