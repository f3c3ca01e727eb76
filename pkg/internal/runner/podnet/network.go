// Package podnet gives running pods their Services and cluster DNS, and the API server its way to those pods.
// It connects only to running pods, the API server and the targets that --forward-allow lists.
//
// A Service has listeners only while it has somewhere to send a connection, so the kernel refuses all others.
// Its endpoints come from watches of the running pods, and not from the EndpointSlice controller, which
// lags behind a pod's Ready condition and whose slices change with every simulated pod.
package podnet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// Router makes sockets in the network namespace that joins the pods. It is a *sandbox.Supervisor.
type Router interface {
	Dial(context.Context, netip.AddrPort) (net.Conn, error)
	DialPacket(netip.AddrPort) (net.Conn, error)
	Listen(netip.AddrPort) (net.Listener, error)
	ListenPacket(netip.AddrPort) (net.PacketConn, error)
}

// Network serves the running pods of one cluster.
type Network struct {
	settings Settings
	router   Router
	client   kubernetes.Interface
	logger   *slog.Logger

	// life ends every watch, listener and connection.
	life context.Context
	end  context.CancelFunc
	// ready is closed once the informers have synced.
	ready     chan struct{}
	informers []cache.Controller
	// customSlices are the EndpointSlices that do not follow from a Service's selector.
	customSlices cache.Indexer

	mutex    sync.Mutex
	pods     map[types.UID]*runningPod
	services map[types.NamespacedName]*service
	// servicesVersion is the highest resource version that the informer of Services has delivered.
	servicesVersion string
	// taken keeps a Service's external address from replacing another listener.
	taken map[frontend]bool
}

// New opens the listeners of the name server and the API server. Run must follow, and closes them.
func New(settings Settings, router Router, client kubernetes.Interface, logger *slog.Logger) (*Network, error) {
	n := &Network{
		settings: settings, router: router, client: client, logger: logger, ready: make(chan struct{}),
		pods: map[types.UID]*runningPod{}, services: map[types.NamespacedName]*service{}, taken: map[frontend]bool{},
	}
	n.life, n.end = context.WithCancel(context.Background())
	n.informers = []cache.Controller{n.watchServices(), n.watchCustomSlices()}
	if err := errors.Join(n.serveAPIServer(), n.serveDNS()); err != nil {
		n.end()
		return nil, fmt.Errorf("set up the network of running pods: %w", err)
	}
	return n, nil
}

// Run follows the Services until ctx ends, and then closes all listeners and connections.
func (n *Network) Run(ctx context.Context) {
	context.AfterFunc(ctx, n.end)
	var synced []cache.DoneChecker
	for _, informer := range n.informers {
		go informer.RunWithContext(n.life)
		synced = append(synced, informer.HasSyncedChecker())
	}
	if cache.WaitFor(n.life, "", synced...) {
		close(n.ready)
	}
	<-n.life.Done()
}

// WaitReady returns once the Services are known.
func (n *Network) WaitReady(ctx context.Context) error {
	select {
	case <-n.ready:
		return nil
	case <-n.life.Done():
		return errors.New("the network of running pods has stopped")
	case <-ctx.Done():
		return fmt.Errorf("wait for the list of Services: %w", context.Cause(ctx))
	}
}

// Nameservers are the addresses of cluster DNS.
func (n *Network) Nameservers() []netip.Addr { return []netip.Addr{n.settings.Nameserver} }
