package kwok

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokconfig"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
)

// program is one run of kwok.
type program struct {
	arguments
	settings *kwokconfig.Config
	getenv   func(string) string
	logger   *slog.Logger
}

// run validates everything that it can before it contacts the cluster.
func (p *program) run(ctx context.Context) error {
	options, err := p.simulatorOptions()
	if err != nil {
		return err
	}
	connection, err := p.connection(rest.InClusterConfig)
	if err != nil {
		return err
	}
	writes := newWrites()
	connection.Wrap(writes.count)
	flush, err := p.trace(ctx, connection)
	if err != nil {
		return err
	}
	defer flush()
	client, err := kubernetes.NewForConfig(connection)
	if err != nil {
		return fmt.Errorf("use the kubeconfig: %w", err)
	}
	server, err := p.listen(client)
	if err != nil {
		return err
	}
	if server != nil {
		defer server.close()
		options.KubeletPort = int32(server.listener.Addr().(*net.TCPAddr).Port)
	} else if p.clientCAFile != "" && p.settings.Options.NodePort == 0 {
		return errors.New("flag --client-ca-file: nothing is served; add --server-address or --node-port")
	}
	if port := p.settings.Options.NodePort; port != 0 {
		options.KubeletPort = int32(port)
	}
	if options.KubeletVersion, err = p.waitForCluster(ctx, client, connection.Host); err != nil {
		return err
	}
	nodes, err := simulator.New(connection, options)
	if err != nil {
		return err
	}
	p.announce(connection.Host, options.PodCIDRs)

	running, ctx := errgroup.WithContext(ctx)
	if server != nil {
		routes, err := p.routes(connection, options, server, health{nodes, client}, newRegistry(nodes, writes))
		if err != nil {
			return err
		}
		running.Go(func() error { return server.serve(ctx, routes) })
	}
	running.Go(func() error { return nodes.Run(ctx) })
	return running.Wait()
}

func (p *program) announce(host string, pool []netip.Prefix) {
	p.logger.Info("Simulating", "version", version.Kwokctl(), "server", host)
	if node.SharesPool(pool) {
		p.logger.Warn("The range of pods is small, and pods will wait once it is full; --cidr takes a larger one", "cidr", p.settings.Options.CIDR)
	}
}
