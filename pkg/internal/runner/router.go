package runner

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/runner/podnet"
)

// router is the supervisor of all sandboxes, and the network between them.
type router struct {
	supervisor *sandbox.Supervisor
	network    *podnet.Network
	// closed is closed once the supervisor has ended and its directory is free.
	closed chan struct{}
}

// routers holds the current router, and lets only one pod at a time start one.
type routers struct {
	starting sync.Mutex
	current  atomic.Pointer[router]
}

// Route serves the API server's connections to running pods and their Services.
func (r *Runner) Route(ctx context.Context, address string) (func(net.Conn), error) {
	if current := r.routers.current.Load(); current != nil {
		return current.network.Route(ctx, address)
	}
	return nil, nil
}

// router returns the router, after starting one if there is none or the last has ended.
func (r *Runner) router() (*router, error) {
	r.routers.starting.Lock()
	defer r.routers.starting.Unlock()
	if current := r.routers.current.Load(); current != nil {
		select {
		case <-current.supervisor.Done():
			<-current.closed
		default:
			return current, nil
		}
	}
	supervisor, err := sandbox.Start(r.life, sandbox.Options{Dir: r.options.Dir.Sandbox(), Log: r.options.Log})
	if err != nil {
		return nil, err
	}
	network, err := podnet.New(podnet.SettingsOf(r.options.Plan), supervisor, r.client, r.logger)
	if err != nil {
		_ = supervisor.Close()
		return nil, fmt.Errorf("start the pod network: %w", err)
	}
	started := &router{supervisor: supervisor, network: network, closed: make(chan struct{})}
	r.routers.current.Store(started)
	r.workers.Go(func() { r.serve(started) })
	return started, nil
}

// serve runs a router's network until its supervisor or the Runner ends.
func (r *Runner) serve(current *router) {
	defer close(current.closed)
	ctx, cancel := context.WithCancel(r.life)
	var network sync.WaitGroup
	network.Go(func() { current.network.Run(ctx) })
	select {
	case <-current.supervisor.Done():
		r.logger.Error("the supervisor of the running pods has ended; they will restart")
	case <-ctx.Done():
	}
	cancel()
	if err := current.supervisor.Close(); err != nil {
		r.logger.Warn("stop the supervisor of the running pods", "err", err)
	}
	network.Wait()
}
