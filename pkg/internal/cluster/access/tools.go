package access

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// Kubectl replaces this process by the cluster's kubectl. linked runs the built-in kubectl, with extra
// NAME=VALUE variables.
func Kubectl(ctx context.Context, c *handle.Cluster, args []string, linked func(args, env []string) error) error {
	run, path := linked, c.Program(skew.Kubectl).Path
	if path != "" {
		run = func(args, env []string) error {
			// Go programs take the first of two variables of one name.
			err := syscall.Exec(path, append([]string{skew.Kubectl}, args...), append(env, c.Manager.Environ...))
			return fmt.Errorf("run %s: %w; %s finds a kubectl again", path, err, c.CommandFor("stop", "cluster")+" and a start")
		}
	}
	return c.Run(ctx, step.Func(func() error {
		// Some commands need no server, so this is no error.
		if err := c.RequireRunning(); err != nil {
			c.Console.Warn(err.Error())
		}
		// Unlike the flag, the variable also reaches kubectl's plugins.
		env := []string{"KUBECONFIG=" + c.Dir.Kubeconfig(), "KUBECACHEDIR=" + c.Dir.KubectlCache()}
		if c.Dir.RequireOwn() != nil {
			// The owner could not remove a cache that root has written. kubectl works without one.
			env[1] = "KUBECACHEDIR=" + os.DevNull
		}
		return run(args, env)
	}, ui.Command(append([]string{cmp.Or(path, skew.Kubectl), "--kubeconfig", c.Dir.Kubeconfig()}, args...)...)))
}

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
