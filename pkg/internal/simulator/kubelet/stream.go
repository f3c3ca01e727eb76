package kubelet

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/hostexec"
)

const (
	idleTimeout  = time.Hour
	setUpTimeout = 30 * time.Second
	// closeDelay gives an ended stream time to stop its program and send its last output and status.
	closeDelay = hostexec.Grace + 3*time.Second
	// probePeriod is how often to check that a client whose input is blocked is still connected.
	probePeriod = time.Second
)

var errPodGone = errors.New("the pod is gone")

// stream tracks a long-running request, until its client disconnects, its pod is gone or the server stops.
type stream struct {
	ctx context.Context
	// end must be called.
	end context.CancelCauseFunc
	// pod is the latest state.
	pod atomic.Pointer[corev1.Pod]
}

// newStream relies on net/http, which ends a request's context when a read fails, even after an upgrade.
func newStream(r *http.Request, cluster *Cluster, pod *corev1.Pod) *stream {
	s := &stream{}
	s.ctx, s.end = context.WithCancelCause(r.Context())
	s.pod.Store(pod)
	go func() {
		changes := &podWatch{cluster: cluster, pod: pod}
		defer changes.stop()
		for later := pod; later != nil; later = changes.await(s.ctx, time.Time{}) {
			s.pod.Store(later)
		}
		s.end(errPodGone)
	}()
	return s
}

// upgradable returns a writer whose connection is closed some time after the stream's end.
// Once a protocol has taken it over, nothing else would end a write to a client that does not read.
func (s *stream) upgradable(w http.ResponseWriter) http.ResponseWriter { return upgradable{w, s} }

type upgradable struct {
	http.ResponseWriter
	stream *stream
}

func (u upgradable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	connection, buffers, err := http.NewResponseController(u.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(u.stream.ctx, func() { time.AfterFunc(closeDelay, func() { _ = connection.Close() }) })
	return upgraded{connection, u.stream}, buffers, nil
}

// upgraded ends its stream when the protocol closes it. After a client's close message
// or the idle timeout, nothing reads the connection any more, so no read would fail.
type upgraded struct {
	net.Conn
	stream *stream
}

func (u upgraded) Close() error {
	u.stream.end(net.ErrClosed)
	return u.Conn.Close()
}

// probedInput is a client's input. While nothing consumes it, the connection is not read and a disconnect
// would go unnoticed. So it sends empty messages to the client, which fail once it has disconnected.
type probedInput struct {
	stream *stream
	input  io.Reader
	client io.Writer
	// taken is closed when the bytes of the last read have been consumed.
	taken chan struct{}
}

func (p *probedInput) Read(buffer []byte) (int, error) {
	if p.taken != nil {
		close(p.taken)
		p.taken = nil
	}
	count, err := p.input.Read(buffer)
	if err == nil {
		p.taken = make(chan struct{})
		go p.probe(p.taken)
	}
	return count, err
}

func (p *probedInput) probe(taken <-chan struct{}) {
	// The protocol's own idle limit would count the probes as traffic.
	for range idleTimeout / probePeriod {
		select {
		case <-taken:
			return
		case <-p.stream.ctx.Done():
			return
		case <-time.After(probePeriod):
		}
		if p.client == nil {
			continue
		}
		if _, err := p.client.Write(nil); err != nil {
			p.stream.end(err)
			return
		}
	}
	p.stream.end(errors.New("nothing read the client's input for an hour"))
}
