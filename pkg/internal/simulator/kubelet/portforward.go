package kubelet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/streaming/pkg/httpstream"

	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/hostexec"
)

// maxStderrBytes is how much of a failed command's standard error the client is shown.
const maxStderrBytes = 1024

func (o Options) servePortForward(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod) (int, error) {
	wanted, err := portforward.NewV4Options(r)
	if err != nil {
		return http.StatusBadRequest, err
	}
	// Ports are known only when connections come, but a pod that nothing covers can be refused now.
	if sandboxed, _ := o.countSandboxed(pod); sandboxed == 0 {
		covers, err := forwardKinds().covers(r.Context(), cluster, pod)
		if err == nil && len(covers) == 0 {
			err = errNotCovered
		}
		if err != nil {
			return http.StatusBadRequest, forwardKinds().explain("port-forward", err)
		}
	}
	s := newStream(r, cluster, pod)
	defer s.end(nil)
	portforward.ServePortForward(s.upgradable(w), r, forwarder{o, s, cluster}, pod.Name, string(pod.UID),
		wanted, idleTimeout, setUpTimeout, portforward.SupportedProtocols)
	return http.StatusOK, nil
}

// forwarder is the portforward.PortForwarder of one request.
type forwarder struct {
	Options
	stream  *stream
	cluster *Cluster
}

// PortForward serves one connection. kubectl stops listening after an error, so a connection that ends early returns nil.
func (f forwarder) PortForward(_ context.Context, _, _ string, port int32, data io.ReadWriteCloser) error {
	err := f.serve(port, data)
	if _, isSPDY := data.(httpstream.Stream); isSPDY && err != nil {
		// Upstream resets the stream after an error. If the reset overtakes the reply that opens the
		// stream, kubectl reports only the reset. A write, even an empty one, waits for that reply.
		_, _ = data.Write(nil)
	}
	return err
}

func (f forwarder) serve(port int32, data io.ReadWriter) error {
	if err := context.Cause(f.stream.ctx); err != nil {
		return err
	}
	pod := f.stream.pod.Load()
	var refusal error
	if sandboxed, simulated := f.countSandboxed(pod); sandboxed > 0 {
		// A port on which no process listens may be a simulated container's.
		if refusal = f.toSandbox(port, data); refusal == nil || simulated == 0 {
			return refusal
		}
	}
	if f.RefusesStreams {
		return cmp.Or(refusal, errRefused)
	}
	found, err := forwardKinds().find(f.stream.ctx, f.cluster, pod, port)
	if err != nil {
		return cmp.Or(refusal, forwardKinds().explain("port-forward", err))
	}
	client := newForwarded(f.stream, data)
	defer client.end()
	switch {
	case len(found.entry.Command) > 0:
		return f.toCommand(client, found)
	case found.entry.Target != nil:
		return f.toTarget(client, found)
	}
	return fmt.Errorf("the entry of %s for port %d has no command and no target; add one", found.object, port)
}

func (f forwarder) toCommand(client *forwarded, found match[kwok.ForwardEntry]) error {
	var errOutput tail
	code, err := f.Programs.Run(client.ctx, hostexec.Command{Args: found.entry.Command, Stdin: client, Stdout: client, Stderr: &errOutput})
	switch {
	case client.ctx.Err() != nil:
		return nil
	case err != nil:
		return fmt.Errorf("start the command of %s: %w", found.object, err)
	case code != 0:
		return fmt.Errorf("the command of %s exited with code %d and the message %q", found.object, code, bytes.TrimSpace(errOutput))
	}
	return nil
}

func (f forwarder) toTarget(client *forwarded, found match[kwok.ForwardEntry]) error {
	target, policy := found.entry.Target, f.Targets
	if !found.fromAPI {
		policy = policy.Allowing(target.Address)
	}
	address := net.JoinHostPort(target.Address, strconv.Itoa(int(target.Port)))
	server, err := forward.Dial(client.ctx, policy, f.cluster.Core, address, "the target")
	if err != nil {
		return fmt.Errorf("cannot forward to %.100q, the target of %s: %w", address, found.object, err)
	}
	client.join(server)
	return nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	*t = append(*t, text...)
	*t = (*t)[max(len(*t)-maxStderrBytes, 0):]
	return len(text), nil
}
