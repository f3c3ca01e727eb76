package access

import (
	"context"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
)

// Etcdctl runs the built-in etcdctl with the address of the cluster's etcd and credentials for it.
func Etcdctl(ctx context.Context, c *handle.Cluster, args []string, linked func(args []string) error) error {
	url, err := c.EtcdURL(ctx)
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
	return c.Run(ctx, step.Func(func() error { return linked(args) }, ui.Command(append([]string{"etcdctl"}, args...)...)))
}
