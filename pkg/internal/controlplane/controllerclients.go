package controlplane

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// controllerClients is upstream's ControllerClientBuilder for in-process clients.
type controllerClients struct {
	server   *localAPIServer
	remote   *rest.Config
	identity *user.DefaultInfo

	mu sync.Mutex
	// accounts is nil unless each controller acts as its own ServiceAccount.
	accounts sets.Set[string]
}

func newControllerClients(server *localAPIServer, remote *rest.Config) (*controllerClients, error) {
	if server == nil {
		return nil, errors.New("it can only run embedded beside an embedded API server")
	}
	identity, err := certificateIdentity(remote)
	return &controllerClients{server: server, remote: remote, identity: identity}, err
}

// asServiceAccounts returns a builder whose clients have the user names that
// admission policies and audit logs see in a real cluster. They need no token,
// and keep the manager's groups, which exempt them from flow control.
func (c *controllerClients) asServiceAccounts() *controllerClients {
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

func (c *controllerClients) ConfigOrDie(name string) *rest.Config {
	identity, agent := c.identity, name
	if c.accounts != nil {
		c.mu.Lock()
		c.accounts.Insert(name)
		c.mu.Unlock()
		identity = &user.DefaultInfo{
			Name:   serviceaccount.MakeUsername(metav1.NamespaceSystem, name),
			Groups: append(serviceaccount.MakeGroupNames(metav1.NamespaceSystem), c.identity.Groups...),
		}
		agent = identity.Name
	}
	local := c.server.connect(c.remote, identity)
	local.UserAgent = userAgent(config.KubeControllerManager) + "/" + agent
	return local
}

func (c *controllerClients) Config(name string) (*rest.Config, error) {
	return c.ConfigOrDie(name), nil
}

func (c *controllerClients) Client(name string) (kubernetes.Interface, error) {
	return kubernetes.NewForConfig(c.ConfigOrDie(name))
}

func (c *controllerClients) ClientOrDie(name string) kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(c.ConfigOrDie(name))
}

func (c *controllerClients) DiscoveryClient(name string) (discovery.DiscoveryInterface, error) {
	return discovery.NewDiscoveryClientForConfig(c.ConfigOrDie(name))
}

func (c *controllerClients) DiscoveryClientOrDie(name string) discovery.DiscoveryInterface {
	return discovery.NewDiscoveryClientForConfigOrDie(c.ConfigOrDie(name))
}
