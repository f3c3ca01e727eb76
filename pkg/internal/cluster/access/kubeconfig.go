package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/types"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

func (c *Cluster) entry() kubeconfig.Entry { return plan.Access(c.Config.Options, c.Dir, pki.Admin) }

// userEntry is what the user's kubeconfig receives.
func (c *Cluster) userEntry() kubeconfig.Entry {
	entry := c.entry()
	if server := plan.InsecureURL(c.Config.Options); server != "" && c.Config.Options.InsecureKubeconfig {
		entry.Server, entry.Insecure = server, true
	}
	return entry
}

func (c *Cluster) addContextStep(files []string) step {
	add := step{do: func(ctx context.Context, _ func(int, int)) error { return kubeconfig.Add(ctx, files, c.userEntry()) }}
	if len(files) > 0 {
		add.script = []string{remark("Add context " + c.Dir.Context() + " to " + ui.Command(files...))}
	}
	return add
}

// recordKubeconfigsStep notes further files that a delete has to clean.
func (c *Cluster) recordKubeconfigsStep(files []string) step {
	return quick(func() error {
		for _, file := range files {
			if !slices.Contains(c.Config.Status.Kubeconfigs, file) {
				c.Config.Status.Kubeconfigs = append(c.Config.Status.Kubeconfigs, file)
			}
		}
		return c.Dir.Save(c.Config)
	})
}

// KubeconfigOptions adjust a kubeconfig that is handed out.
type KubeconfigOptions struct {
	// Host replaces the server's host, or with HOST:PORT also its port.
	Host                  string
	InsecureSkipTLSVerify bool
	User                  string
	Groups                []string
	// ServiceAccount, if it has a name, takes the place of User and Groups.
	ServiceAccount types.NamespacedName
}

// Kubeconfig returns a kubeconfig that needs no other file, and warns if it cannot work.
func (c *Cluster) Kubeconfig(ctx context.Context, options KubeconfigOptions) (*clientcmdapi.Config, error) {
	file := c.entry().Config()
	if err := clientcmdapi.FlattenConfig(file); err != nil {
		return nil, err
	}
	server, user := file.Clusters[c.Dir.Context()], file.AuthInfos[c.Dir.Context()]
	if account := options.ServiceAccount; account.Name != "" {
		token, err := c.accountToken(ctx, account)
		if err != nil {
			return nil, err
		}
		*user = clientcmdapi.AuthInfo{Token: token}
		file.Contexts[c.Dir.Context()].Namespace = account.Namespace
	} else if options.User != pki.AdminUser || !slices.Equal(options.Groups, []string{pki.AdminGroup}) {
		pair, err := pki.Dir(c.Dir.PKI()).IssueUser(options.User, options.Groups)
		if err != nil {
			return nil, err
		}
		user.ClientCertificateData, user.ClientKeyData = pair.CertPEM, pair.KeyPEM
	}
	if options.InsecureSkipTLSVerify {
		// Clients refuse a file that has both.
		server.InsecureSkipTLSVerify, server.CertificateAuthorityData = true, nil
	}
	if options.Host == "" {
		return file, nil
	}
	host, port, err := splitHost(options.Host, c.Config.Options.KubeApiserverPort)
	if err != nil {
		return nil, err
	}
	server.Server = "https://" + ports.Address(host, port)
	return file, c.warnIfUnreachable(host, options.InsecureSkipTLSVerify)
}

func splitHost(given string, defaultPort uint32) (string, uint32, error) {
	host, port := strings.Trim(given, "[]"), uint64(defaultPort)
	if name, number, err := net.SplitHostPort(given); err == nil {
		host = name
		port, _ = strconv.ParseUint(number, 10, 32)
	}
	parsed, err := url.Parse("https://" + ports.Address(host, uint32(port)))
	if err != nil || host == "" || parsed.Hostname() != host || port == 0 || port > 65535 || (strings.Contains(host, ":") && net.ParseIP(host) == nil) {
		return "", 0, fmt.Errorf("--host %q is not a host, or a host and a port: give it as in example.test or 127.0.0.1:6443", given)
	}
	return host, uint32(port), nil
}

func (c *Cluster) warnIfUnreachable(host string, skipVerify bool) error {
	bound := c.Config.Options.KubeApiserverBindAddress
	listener, target := net.ParseIP(bound), net.ParseIP(host)
	if host == "localhost" {
		target = net.IPv4(127, 0, 0, 1)
	}
	onNetwork := c.inContainer() && host == container.Name(c.Dir)
	// A name may stand for any address, but hardly for a loopback one.
	if !onNetwork && !listener.IsUnspecified() && !listener.Equal(target) && (target != nil || listener.IsLoopback()) {
		c.manager.Console.Warn(fmt.Sprintf("the API server listens on %s only, so %s reaches it only if something forwards the port; create the cluster with --kube-apiserver-bind-address 0.0.0.0", bound, host))
	}
	serving, err := pki.Dir(c.Dir.PKI()).Load(pki.Serving)
	if err != nil {
		return err
	}
	if !skipVerify && serving.TLS.Leaf.VerifyHostname(host) != nil {
		c.manager.Console.Warn(fmt.Sprintf("the API server's certificate is not valid for %s, so clients will refuse it; create the cluster with --cert-san %s, or add --insecure-skip-tls-verify", host, host))
	}
	return nil
}

// Kubectl becomes the cluster's kubectl. linked runs the one that is part of
// kwokctl, with extra NAME=VALUE variables.
func (c *Cluster) Kubectl(ctx context.Context, args []string, linked func(args, env []string) error) error {
	run, path := linked, c.program(skew.Kubectl).Path
	if path != "" {
		run = func(args, env []string) error {
			// Go programs take the first of two variables of one name.
			err := syscall.Exec(path, append([]string{skew.Kubectl}, args...), append(env, c.manager.Environ...))
			return fmt.Errorf("run %s: %w; %s finds a kubectl again", path, err, c.commandFor("stop", "cluster")+" and a start")
		}
	}
	return c.manager.run(ctx, quick(func() error {
		// Some commands need no server, so this is no error.
		if err := c.RequireRunning(); err != nil {
			c.manager.Console.Warn(err.Error())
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
