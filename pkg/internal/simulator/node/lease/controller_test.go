package lease

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/heartbeat"
)

// oneNode manages the node n, and answers the updates of its Lease.
type oneNode struct {
	coordinationclient.LeaseInterface
	listed               cache.DoneChecker
	slow, refuse, silent atomic.Bool
}

func (o *oneNode) Lookup(name string) node.Info {
	if name != "n" {
		return node.Info{}
	}
	return node.Info{Name: name, UID: "uid", Silent: o.silent.Load()}
}

func (o *oneNode) Subscribe(func(before, after node.Info)) {}

func (o *oneNode) Listed() cache.DoneChecker { return o.listed }

func (o *oneNode) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	for o.slow.Load() {
		time.Sleep(time.Second)
	}
	if o.refuse.Load() {
		return nil, errors.New("refused")
	}
	return o.LeaseInterface.Update(ctx, lease, options)
}

func TestANodeIsAliveWhileItsWritesAreOnlyLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, relay := fake.NewClientset(), &heartbeat.Relay{}
		shared := informers.NewSharedInformerFactory(client, 0)
		informer := shared.Coordination().V1().Leases().TypedInformer()
		cluster := &oneNode{LeaseInterface: client.CoordinationV1().Leases(corev1.NamespaceNodeLease), listed: informer.HasSyncedChecker()}
		timing := Timing{Duration: 200 * time.Second, MaxInterval: 25 * time.Second, Relay: relay}
		c := testutil.Must(NewController(cluster, informer, cluster, nil, timing, slog.New(slog.DiscardHandler)))(t)
		lister := relay.Listen(t.Context(), shared).Coordination().V1().Leases().Lister().Leases(corev1.NamespaceNodeLease)
		shared.StartWithContext(t.Context())
		c.loop.Add(cache.ObjectName{Namespace: corev1.NamespaceNodeLease, Name: "n"})
		go c.Run(t.Context())
		synctest.Wait() // An outage from the start would leave the node with no Lease.

		for name, test := range map[string]struct {
			cause *atomic.Bool
			want  bool
		}{"slow writes": {&cluster.slow, true}, "refused writes": {&cluster.refuse, false}, "an outage": {&cluster.silent, false}} {
			for _, active := range []bool{true, false} {
				test.cause.Store(active)
				c.loop.Add(cache.ObjectName{Namespace: corev1.NamespaceNodeLease, Name: "n"})
				time.Sleep(2 * time.Minute)
				before := testutil.Must(lister.Get("n"))(t)
				time.Sleep(5 * time.Second)
				if renewed := before.Spec.RenewTime.Before(testutil.Must(lister.Get("n"))(t).Spec.RenewTime); renewed != (test.want || !active) {
					t.Errorf("%s, active %v: renewed is %v", name, active, renewed)
				}
			}
		}
		if _, err := lister.Get("unmanaged"); err == nil {
			t.Error("a node that is not managed has a Lease")
		}
	})
}
