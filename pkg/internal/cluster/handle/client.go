package handle

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
)

// Client returns a clientset for Connection.
func (c *Cluster) Client() (kubernetes.Interface, error) {
	connection, err := c.Connection()
	if err != nil {
		return nil, err
	}
	connection.ContentType = runtime.ContentTypeProtobuf
	return kubernetes.NewForConfig(connection)
}

// NewClient returns the client that newForConfig makes of the cluster's Connection.
func NewClient[T any](c *Cluster, newForConfig func(*rest.Config) (T, error)) (client T, err error) {
	connection, err := c.Connection()
	if err != nil {
		return client, err
	}
	return newForConfig(connection)
}

// Connection returns the administrator's client configuration, with no rate limit. It fails unless the
// cluster runs.
func (c *Cluster) Connection() (*rest.Config, error) {
	if err := c.RequireRunning(); err != nil {
		return nil, err
	}
	connection, err := clientcmd.NewDefaultClientConfig(*c.AdminEntry().Config(), nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	connection.QPS, connection.UserAgent = -1, userAgent()
	connection.DisableCompression = true
	connection.Proxy = http.ProxyURL(nil) // The server is on this machine.
	return connection, nil
}

// userAgent does not depend on the name of the program's file. A virtual clock knows our commands by it, and waits far longer for other clients.
func userAgent() string { return "kwokctl/" + version.Kwokctl() }

// AdminEntry is the kubeconfig entry of the cluster's administrator.
func (c *Cluster) AdminEntry() kubeconfig.Entry {
	return plan.Access(c.Config.Options, c.Dir, pki.Admin)
}

// EtcdURL asks the daemon for etcd's address, as the port may differ at each start.
func (c *Cluster) EtcdURL(ctx context.Context) (string, error) {
	client, err := c.Daemon(ctx)
	if err != nil {
		return "", err
	}
	return client.Etcd, nil
}
