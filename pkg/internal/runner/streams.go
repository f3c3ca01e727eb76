package runner

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"syscall"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/base/stdio"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// Exec implements podruntime.Containers. Stdout and Stderr may be one writer.
func (r *Runner) Exec(ctx context.Context, pod types.UID, container string, args []string, streams podruntime.Streams) (int, error) {
	if len(args) == 0 {
		return 0, errors.New("no command was given")
	}
	live, err := r.process(pod, container)
	if err != nil {
		return 0, err
	}
	var copier stdio.Copier
	process, err := startExec(live, args, streams, &copier)
	if err != nil {
		copier.Finish()
		return 0, err
	}
	// A child that is left in the background could go on writing for ever.
	defer context.AfterFunc(ctx, copier.Abort)()
	defer copier.Finish()
	select {
	case <-process.Done():
		return process.Exit().Code, nil
	case <-ctx.Done():
		_ = process.Signal(syscall.SIGKILL) // It may have just ended.
		<-process.Done()
		return 0, context.Cause(ctx)
	}
}

func startExec(live liveProcess, args []string, streams podruntime.Streams, copier *stdio.Copier) (*sandbox.Process, error) {
	command := sandbox.Command{Args: args, Env: live.command.Env, Dir: live.command.Dir, Terminal: streams.Terminal}
	var writing sync.Mutex
	client := stdio.Streams{Stdin: streams.Stdin, Stdout: lockedWriter{&writing, streams.Stdout}, Stderr: lockedWriter{&writing, streams.Stderr}}
	if !streams.Terminal {
		if err := copier.OpenPipes(client); err != nil {
			return nil, err
		}
		defer copier.Started()
		command.Stdin, command.Stdout, command.Stderr = copier.ChildEnds[0], copier.ChildEnds[1], copier.ChildEnds[2]
		return live.container.Exec(command)
	}
	command.Env = stdio.WithTERM(command.Env)
	stdio.FollowSize(streams.NextSize, copier.Resize)
	size := copier.Size()
	command.Width, command.Height = size.Width, size.Height
	process, err := live.container.Exec(command)
	if err != nil {
		return nil, err
	}
	if err := copier.UseTerminal(process.Terminal(), client); err != nil {
		_ = process.Signal(syscall.SIGKILL)
		return nil, err
	}
	return process, nil
}

// lockedWriter discards what is written if to is nil.
type lockedWriter struct {
	mu *sync.Mutex
	to io.Writer
}

func (l lockedWriter) Write(text []byte) (int, error) {
	if l.to == nil {
		return len(text), nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.to.Write(text)
}

// AttachTo implements podruntime.Containers.
func (r *Runner) AttachTo(ctx context.Context, pod types.UID, container string, streams podruntime.Streams) error {
	live, err := r.process(pod, container)
	if err != nil {
		return err
	}
	return live.console.Attach(ctx, streams)
}

// DialPod implements podruntime.Containers. Like containerd, it tries IPv4 and then IPv6.
func (r *Runner) DialPod(ctx context.Context, pod types.UID, port uint16) (net.Conn, error) {
	network, err := r.sandboxOf(pod)
	if err != nil {
		return nil, err
	}
	connection, err := network.Dial(ctx, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port))
	if err == nil {
		return connection, nil
	}
	if connection, errIPv6 := network.Dial(ctx, netip.AddrPortFrom(netip.IPv6Loopback(), port)); errIPv6 == nil {
		return connection, nil
	}
	return nil, err
}
