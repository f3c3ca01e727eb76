package podnet

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
)

// idleRouter makes listeners that no connection reaches.
type idleRouter struct{ Router }

func (idleRouter) Listen(netip.AddrPort) (net.Listener, error) {
	closed := make(chan struct{})
	return idleListener{closed: closed, close: sync.OnceFunc(func() { close(closed) })}, nil
}

type idleListener struct {
	net.Listener
	closed chan struct{}
	close  func()
}

func (l idleListener) Accept() (net.Conn, error) {
	<-l.closed
	return nil, net.ErrClosed
}

func (l idleListener) Close() error {
	l.close()
	return nil
}

// synced gives the fixture's Network what New and Run would.
func (f *fixture) synced(t *testing.T) *Network {
	n := f.network
	n.router, n.client, n.logger = idleRouter{}, fake.NewClientset(), slog.New(slog.DiscardHandler)
	n.services, n.taken, n.ready = map[types.NamespacedName]*service{}, map[frontend]bool{}, make(chan struct{})
	n.life, n.end = context.WithCancel(t.Context())
	n.watchCustomSlices()
	close(n.ready)
	return n
}

func TestServiceTakesOverAnAddressThatAnotherGivesUp(t *testing.T) {
	f := newFixture()
	n := f.synced(t)
	set := func(name, version, clusterIP string, externalIPs ...string) *corev1.Service {
		object := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}, Spec: *f.spec}
		object.Spec.ClusterIPs, object.Spec.ExternalIPs = []string{clusterIP}, externalIPs
		n.setService(object)
		return object
	}
	listens := func(name string, want bool) {
		t.Helper()
		shared := frontend{corev1.ProtocolTCP, netip.MustParseAddrPort("198.51.100.1:80")}
		if got := n.services[types.NamespacedName{Name: name}].listeners[shared] != nil; got != want {
			t.Errorf("%s listens on the external address: %t, want %t", name, got, want)
		}
	}
	set("old", "1", "192.0.2.100", "198.51.100.1")
	newer := set("new", "2", "192.0.2.101", "198.51.100.1")
	listens("new", false)
	set("old", "3", "192.0.2.100")
	listens("new", true)
	set("old", "4", "192.0.2.100", "198.51.100.1")
	listens("old", false)
	n.dropService(newer)
	listens("old", true)
}

func TestStoppedNetworkLeavesAddressesToOtherRoutes(t *testing.T) {
	n := newFixture().synced(t)
	n.end()
	// A select chooses at random between the Network's start and its end.
	for range 50 {
		if serve, err := n.Route(t.Context(), "192.0.2.200:443"); serve != nil || err != nil {
			t.Fatalf("the route took the address, with the error %v", err)
		}
	}
}
