package daemon

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon/tunnel"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// RunInContainer is the daemon inside a container; Run is its host daemon.
// It runs the cluster until stopped ends, stdin is closed, or an embedded component fails.
func RunInContainer(stopped context.Context, options Options, chosen container.Ports, stdin io.Reader) error {
	dir := options.Dir
	release, err := process.Hold(dir.ContainerLock())
	if err != nil {
		return fmt.Errorf("lock cluster %q: %w", dir.Name(), err)
	}
	defer release()
	ctx, fail := untilStopped(stopped)
	defer fail(nil)
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		fail(errStopped)
	}()
	// As the container's PID 1, this process inherits the orphans of pods' exec commands.
	go process.ReapOrphansEvery(ctx, 10*time.Second)

	stored, err := options.load()
	if err == nil {
		err = openTunnel(ctx, dir, stored, chosen)
	}
	if err == nil {
		err = serve(ctx, fail, options, stored, chosen.Ports)
	}
	if err != nil {
		return recordFailure(dir, err)
	}
	return nil
}

func openTunnel(ctx context.Context, dir workdir.Dir, stored *v1alpha1.KwokctlConfiguration, chosen container.Ports) error {
	planned, err := plan.New(stored, dir, chosen.Ports)
	if err != nil {
		return err
	}
	credentials, err := pki.Dir(dir.PKI()).MutualTLS(pki.Internal, pki.InternalCA)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", ports.Address("", chosen.Tunnel))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go tunnel.Serve(listener, credentials, slices.Collect(maps.Keys(container.Tunnelled(stored.Options, planned, chosen))))
	return nil
}
