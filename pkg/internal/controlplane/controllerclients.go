package controlplane

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/controller-manager/pkg/clientbuilder"
	"k8s.io/klog/v2"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// controllerClients is upstream's ControllerClientBuilder, with the user agents of upstream's program.
type controllerClients struct {
	// server is nil if the clients use the network.
	server   *localAPIServer
	remote   *rest.Config
	identity *user.DefaultInfo
	// tokens is set if each controller acts as its own ServiceAccount over the network.
	tokens clientbuilder.ControllerClientBuilder

	mu sync.Mutex
	// accounts is set if each does so in process.
	accounts sets.Set[string]
}

func newControllerClients(server *localAPIServer, remote *rest.Config) (*controllerClients, error) {
	identity, err := certificateIdentity(remote)
	return &controllerClients{server: server, remote: remote, identity: identity}, err
}

// asServiceAccounts returns a builder whose clients have the user names that
// admission policies and audit logs see in a real cluster. In process they need no token,
// and keep the manager's groups, which exempt them from flow control.
func (c *controllerClients) asServiceAccounts(manager kubernetes.Interface) *controllerClients {
	if c.server == nil {
		return &controllerClients{tokens: clientbuilder.NewDynamicClientBuilder(rest.AnonymousClientConfig(c.remote), manager.CoreV1(), metav1.NamespaceSystem)}
	}
	return &controllerClients{server: c.server, remote: c.remote, identity: c.identity, accounts: sets.New[string]()}
}

// createServiceAccounts makes the objects behind those user names.
func (c *controllerClients) createServiceAccounts(ctx context.Context, client kubernetes.Interface) {
	c.mu.Lock()
	names := sets.List(c.accounts)
	c.mu.Unlock()
	accounts := client.CoreV1().ServiceAccounts(metav1.NamespaceSystem)
	for _, name := range names {
		_, err := accounts.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		}
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not create a controller's ServiceAccount", "name", name)
		}
	}
}

func (c *controllerClients) Config(name string) (*rest.Config, error) {
	var connection *rest.Config
	agent := name
	switch {
	case c.tokens != nil:
		var err error
		if connection, err = c.tokens.Config(name); err != nil {
			return nil, err
		}
		agent = serviceaccount.MakeUsername(metav1.NamespaceSystem, name)
	case c.server == nil:
		connection = rest.CopyConfig(c.remote)
	case c.accounts != nil:
		c.mu.Lock()
		c.accounts.Insert(name)
		c.mu.Unlock()
		agent = serviceaccount.MakeUsername(metav1.NamespaceSystem, name)
		groups := append(serviceaccount.MakeGroupNames(metav1.NamespaceSystem), c.identity.Groups...)
		connection = c.server.connect(c.remote, &user.DefaultInfo{Name: agent, Groups: groups})
	default:
		connection = c.server.connect(c.remote, c.identity)
	}
	connection.UserAgent = userAgent(config.KubeControllerManager) + "/" + agent
	return connection, nil
}

func (c *controllerClients) ConfigOrDie(name string) *rest.Config {
	connection, err := c.Config(name)
	utilruntime.Must(err)
	return connection
}

func (c *controllerClients) Client(name string) (kubernetes.Interface, error) {
	connection, err := c.Config(name)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(connection)
}

func (c *controllerClients) ClientOrDie(name string) kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(c.ConfigOrDie(name))
}

func (c *controllerClients) DiscoveryClient(name string) (discovery.DiscoveryInterface, error) {
	connection, err := c.Config(name)
	if err != nil {
		return nil, err
	}
	return discovery.NewDiscoveryClientForConfig(connection)
}

func (c *controllerClients) DiscoveryClientOrDie(name string) discovery.DiscoveryInterface {
	return discovery.NewDiscoveryClientForConfigOrDie(c.ConfigOrDie(name))
}
