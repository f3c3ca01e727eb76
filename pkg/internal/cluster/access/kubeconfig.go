// Package access gives the user access to a cluster: kubeconfigs, tokens,
// webhook certificates, kubectl and etcdctl.
package access

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// tokenLifetime is long because nothing renews a token in a kubeconfig.
const tokenLifetime = 365 * 24 * time.Hour

// accountToken requests a token for a ServiceAccount.
func accountToken(ctx context.Context, c *handle.Cluster, account types.NamespacedName) (string, error) {
	client, err := c.Client()
	if err != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	issued, err := client.CoreV1().ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) {
		if details := status.Status().Details; details != nil && details.Kind == "namespaces" {
			return "", fmt.Errorf("there is no namespace %q: apply the manifests that define it, or see %s", account.Namespace, c.CommandFor("kubectl", "get", "namespaces"))
		}
		return "", fmt.Errorf("there is no ServiceAccount %s: apply the manifests that define it, or run %s",
			account, c.CommandFor("kubectl", "create", "serviceaccount", account.Name, "-n", account.Namespace))
	}
	if err != nil {
		return "", c.ExplainRefusal(ctx, fmt.Errorf("request a token of ServiceAccount %s: %w", account, err))
	}
	return issued.Status.Token, nil
}
