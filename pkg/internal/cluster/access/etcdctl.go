package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
)

// etcdURL asks the daemon, as the port may differ at each start.
func (c *Cluster) etcdURL(ctx context.Context) (string, error) {
	client, err := c.daemon(ctx)
	if err != nil {
		return "", err
	}
	if client.Etcd == "" {
		return "", fmt.Errorf("the daemon, of kwokctl %s, does not say where etcd is: run %s, and start it again", client.Version, c.commandFor("stop", "cluster"))
	}
	return client.Etcd, nil
}

// Etcdctl becomes an etcdctl that has the address of the cluster's etcd, and credentials for it.
func (c *Cluster) Etcdctl(ctx context.Context, args []string, linked func(args []string) error) error {
	url, err := c.etcdURL(ctx)
	if err != nil {
		return err
	}
	var ours []string
	// A second --endpoints would add to the first.
	if !slices.ContainsFunc(args, func(arg string) bool { return arg == "--endpoints" || strings.HasPrefix(arg, "--endpoints=") }) {
		ours = append(ours, "--endpoints="+url)
	}
	if pairs := pki.Dir(c.Dir.PKI()); strings.HasPrefix(url, "https:") {
		ours = append(ours, "--cacert="+pairs.Cert(pki.InternalCA), "--cert="+pairs.Cert(pki.Internal), "--key="+pairs.Key(pki.Internal))
	}
	args = append(ours, args...)
	return c.manager.run(ctx, quick(func() error { return linked(args) }, ui.Command(append([]string{"etcdctl"}, args...)...)))
}

func (c *Cluster) saveEtcdStep(path string) step {
	return step{
		script: []string{ui.Command("etcdctl", "snapshot", "save", path)},
		do: func(ctx context.Context, _ func(int, int)) error {
			url, err := c.etcdURL(ctx)
			if err != nil {
				return err
			}
			credentials, err := pki.Dir(c.Dir.PKI()).MutualTLS(pki.Internal, pki.InternalCA)
			if err != nil {
				return err
			}
			return etcdfile.Save(ctx, url, credentials, path)
		},
	}
}

// initialSnapshotStep keeps what a reset returns to.
func (c *Cluster) initialSnapshotStep() step {
	if plan.StoresElsewhere(c.Config) != "" {
		return quick(func() error { return nil })
	}
	return c.saveEtcdStep(c.Dir.InitialSnapshot())
}
