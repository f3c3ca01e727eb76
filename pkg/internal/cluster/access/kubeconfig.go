// Package access gives the user access to a cluster: kubeconfigs, tokens,
// webhook certificates, kubectl and etcdctl.
package access

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
)

// KubeconfigOptions adjust the kubeconfig that Kubeconfig returns.
type KubeconfigOptions struct {
	// Host replaces the server's host, or with HOST:PORT also its port.
	Host                  string
	InsecureSkipTLSVerify bool
	User                  string
	Groups                []string
	// ServiceAccount, if it has a name, is used instead of User and Groups.
	ServiceAccount types.NamespacedName
}

// Kubeconfig returns a kubeconfig that needs no other file, and warns if it cannot work.
func Kubeconfig(ctx context.Context, c *handle.Cluster, options KubeconfigOptions) (*clientcmdapi.Config, error) {
	file := c.AdminEntry().Config()
	if err := clientcmdapi.FlattenConfig(file); err != nil {
		return nil, err
	}
	server, user := file.Clusters[c.Dir.Context()], file.AuthInfos[c.Dir.Context()]
	if account := options.ServiceAccount; account.Name != "" {
		token, err := accountToken(ctx, c, account)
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
	return file, warnIfUnreachable(c, host, options.InsecureSkipTLSVerify)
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

func warnIfUnreachable(c *handle.Cluster, host string, skipVerify bool) error {
	bound := c.Config.Options.KubeApiserverBindAddress
	listener, target := net.ParseIP(bound), net.ParseIP(host)
	if host == "localhost" {
		target = net.IPv4(127, 0, 0, 1)
	}
	onNetwork := c.InContainer() && host == container.Name(c.Dir)
	// A host name may resolve to any address, but rarely to a loopback one.
	if !onNetwork && !listener.IsUnspecified() && !listener.Equal(target) && (target != nil || listener.IsLoopback()) {
		c.Console.Warn(fmt.Sprintf("the API server listens on %s only, so %s reaches it only if something forwards the port; create the cluster with --kube-apiserver-bind-address 0.0.0.0", bound, host))
	}
	serving, err := pki.Dir(c.Dir.PKI()).Load(pki.Serving)
	if err != nil {
		return err
	}
	if !skipVerify && serving.TLS.Leaf.VerifyHostname(host) != nil {
		c.Console.Warn(fmt.Sprintf("the API server's certificate is not valid for %s, so clients will refuse it; create the cluster with --cert-san %s, or add --insecure-skip-tls-verify", host, host))
	}
	return nil
}
