// Package prober runs a container's probes and lifecycle hooks, from inside its pod.
package prober

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/probe"
	httpprobe "k8s.io/kubernetes/pkg/probe/http"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/runner/environment"
)

// Container is a running container.
type Container struct {
	Spec  *corev1.Container
	PodIP string
	// Variables are what $(NAME) in a probe's command refers to.
	Variables []string
	// Dial connects from the pod's network.
	Dial func(context.Context, netip.AddrPort) (net.Conn, error)
	// Exec runs a program in the container, and returns its exit code.
	Exec func(ctx context.Context, args []string, output io.Writer) (int, error)
	// Warn records an event about the container.
	Warn func(reason, message string)
}

// Hook runs a lifecycle hook.
func (c Container) Hook(ctx context.Context, hook *corev1.LifecycleHandler) error {
	switch {
	case hook.Exec != nil:
		return c.exec(ctx, hook.Exec.Command)
	case hook.HTTPGet != nil:
		request, err := httpprobe.NewRequestForHTTPGetAction(hook.HTTPGet, c.Spec, c.PodIP, "lifecycle")
		if err != nil {
			return err
		}
		// As for a kubelet, any answer will do.
		response, err := c.httpClient(hook.HTTPGet).Do(request.WithContext(ctx))
		if err != nil {
			return err
		}
		return response.Body.Close()
	case hook.Sleep != nil:
		interrupt.Sleep(ctx, time.Duration(hook.Sleep.Seconds)*time.Second)
		return ctx.Err()
	}
	return errors.New("a hook must be exec, httpGet or sleep")
}

// probe returns nil if one try of a probe succeeds.
func (c Container) probe(ctx context.Context, spec *corev1.Probe) error {
	timeout := time.Duration(max(spec.TimeoutSeconds, 1)) * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch {
	case spec.Exec != nil:
		err := c.exec(ctx, environment.Expand(spec.Exec.Command, c.Variables))
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("command timed out: %q timed out after %s", strings.Join(spec.Exec.Command, " "), timeout)
		}
		return err
	case spec.HTTPGet != nil:
		return c.httpGet(ctx, spec.HTTPGet)
	case spec.TCPSocket != nil:
		return c.tcpSocket(ctx, spec.TCPSocket)
	case spec.GRPC != nil:
		return c.grpcHealth(ctx, spec.GRPC)
	}
	return errors.New("a probe must be exec, httpGet, tcpSocket or grpc")
}

func (c Container) exec(ctx context.Context, args []string) error {
	var output head
	code, err := c.Exec(ctx, args, &output)
	if err != nil || code == 0 {
		return err
	}
	if text := strings.TrimSpace(string(output.kept)); text != "" {
		return errors.New(text)
	}
	return fmt.Errorf("command %q exited with %d", strings.Join(args, " "), code)
}

func (c Container) httpGet(ctx context.Context, action *corev1.HTTPGetAction) error {
	request, err := httpprobe.NewRequestForHTTPGetAction(action, c.Spec, c.PodIP, "probe")
	if err != nil {
		return err
	}
	result, message, err := httpprobe.DoHTTPProbe(request.WithContext(ctx), c.httpClient(action))
	if err == nil && result == probe.Failure {
		return errors.New(message)
	}
	return err
}

func (c Container) httpClient(action *corev1.HTTPGetAction) *http.Client {
	transport := &http.Transport{
		DialContext:        func(ctx context.Context, _, address string) (net.Conn, error) { return c.dial(ctx, address) },
		TLSClientConfig:    unverifiedTLS(),
		DisableKeepAlives:  true,
		DisableCompression: true,
	}
	if ptr.Deref(action.Protocol, "") == corev1.HTTPProtocolHTTP2 {
		transport.Protocols = &http.Protocols{}
		transport.Protocols.SetUnencryptedHTTP2(true)
	}
	return &http.Client{Transport: transport, CheckRedirect: httpprobe.RedirectChecker(false)}
}

func (c Container) tcpSocket(ctx context.Context, action *corev1.TCPSocketAction) error {
	port, err := probe.ResolveContainerPort(action.Port, c.Spec)
	if err != nil {
		return err
	}
	conn, err := c.dial(ctx, c.address(action.Host, port))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (c Container) grpcHealth(ctx context.Context, action *corev1.GRPCAction) error {
	security := insecure.NewCredentials()
	if ptr.Deref(action.Mode, "") == corev1.GRPCProbeModeTLS {
		security = credentials.NewTLS(unverifiedTLS())
	}
	conn, err := grpc.NewClient("passthrough:///"+c.address("", int(action.Port)), grpc.WithContextDialer(c.dial), grpc.WithTransportCredentials(security))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	answer, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: ptr.Deref(action.Service, "")})
	if err == nil && answer.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		return fmt.Errorf("service unhealthy (responded with %q)", answer.GetStatus())
	}
	return err
}

func (c Container) address(host string, port int) string {
	if host == "" {
		host = c.PodIP
	}
	return net.JoinHostPort(host, strconv.Itoa(port))
}

// dial resolves no name, as that would ask the host's resolver.
func (c Container) dial(ctx context.Context, address string) (net.Conn, error) {
	if port, is := strings.CutPrefix(address, "localhost:"); is {
		address = "127.0.0.1:" + port
	}
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, fmt.Errorf("dial %s: the host must be an IP address or localhost", address)
	}
	return c.Dial(ctx, target)
}

func unverifiedTLS() *tls.Config {
	return &tls.Config{InsecureSkipVerify: true} //nolint:gosec // A kubelet checks no certificate in a probe.
}

// head keeps the start of a program's two output streams, as much as a kubelet does.
type head struct {
	mu   sync.Mutex
	kept []byte
}

func (h *head) Write(data []byte) (int, error) {
	const limit = 10 << 10
	h.mu.Lock()
	defer h.mu.Unlock()
	h.kept = append(h.kept, data[:min(len(data), limit-len(h.kept))]...)
	return len(data), nil
}
