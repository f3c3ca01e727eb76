package controlplane

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/controller-manager/pkg/clientbuilder"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// controllerClients is upstream's ControllerClientBuilder, with the user agents of upstream's program.
type controllerClients struct {
	// server is nil if the clients use the network.
	server   *localAPIServer
	remote   *rest.Config
	identity user.Info
	// Where each controller acts as its own ServiceAccount, tokens is set if it does so over the network, and accounts if in process.
	tokens   clientbuilder.ControllerClientBuilder
	accounts *controllerAccounts
}

func newControllerClients(server *localAPIServer, remote *rest.Config) (*controllerClients, error) {
	identity, err := certificateIdentity(remote)
	return &controllerClients{server: server, remote: remote, identity: identity}, err
}

// asServiceAccounts returns a builder that gives each controller its own identity and rights, as in a real cluster.
func (c *controllerClients) asServiceAccounts(manager kubernetes.Interface) *controllerClients {
	if c.server == nil {
		return &controllerClients{tokens: clientbuilder.NewDynamicClientBuilder(rest.AnonymousClientConfig(c.remote), manager.CoreV1(), metav1.NamespaceSystem)}
	}
	return &controllerClients{remote: c.remote, accounts: &controllerAccounts{
		server: c.server, client: manager.CoreV1().ServiceAccounts(metav1.NamespaceSystem), byName: map[string]*accountTransport{},
	}}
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
	case c.accounts != nil:
		connection = withTransport(c.remote, c.accounts.transport(name))
		agent = serviceaccount.MakeUsername(metav1.NamespaceSystem, name)
	case c.server == nil:
		connection = rest.CopyConfig(c.remote)
	default:
		connection = c.server.connect(c.remote, c.identity)
	}
	connection.UserAgent = userAgent(componentname.KubeControllerManager) + "/" + agent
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
