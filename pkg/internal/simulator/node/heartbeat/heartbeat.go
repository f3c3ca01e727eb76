// Package heartbeat passes nodes' heartbeats from the simulator to a node-lifecycle
// controller in the same process, which saves every second Lease update.
package heartbeat

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/informers/coordination"
	"k8s.io/client-go/informers/internalinterfaces"
	"k8s.io/client-go/tools/cache"
)

// Relay holds the latest heartbeat of each node. The zero value is ready for use, and a nil Relay has no listener.
type Relay struct {
	listening atomic.Bool
	beats     sync.Map // by node name
}

// beat applies to one resourceVersion of a Lease, so a later write always overrides it.
type beat struct {
	resourceVersion string
	at              time.Time
}

// Send replaces a renewal of the Lease at that time. It returns false if
// no node controller listens, and the caller must then write the Lease.
func (r *Relay) Send(lease *coordinationv1.Lease, at time.Time) bool {
	if r == nil || !r.listening.Load() {
		return false
	}
	r.beats.Store(lease.Name, beat{lease.ResourceVersion, at})
	return true
}

// Forget drops the heartbeat of a node that is gone.
func (r *Relay) Forget(node string) {
	if r != nil {
		r.beats.Delete(node)
	}
}

// Listen returns informers for the node controller, which runs until ctx ends.
// Their Lease lister gives a node's latest heartbeat as the Lease's renew time.
func (r *Relay) Listen(ctx context.Context, shared informers.SharedInformerFactory) informers.SharedInformerFactory {
	r.listening.Store(true)
	context.AfterFunc(ctx, func() { r.listening.Store(false) })
	return factory{shared, r}
}

type factory struct {
	informers.SharedInformerFactory
	relay *Relay
}

func (f factory) Coordination() coordination.Interface {
	return coordination.New(f, metav1.NamespaceAll, nil)
}

func (f factory) InformerFor(kind runtime.Object, build internalinterfaces.NewInformerFunc) cache.SharedIndexInformer {
	return informer{f.SharedInformerFactory.InformerFor(kind, build), f.relay}
}

type informer struct {
	cache.SharedIndexInformer
	relay *Relay
}

func (i informer) GetIndexer() cache.Indexer {
	return indexer{i.SharedIndexInformer.GetIndexer(), i.relay}
}

type indexer struct {
	cache.Indexer
	relay *Relay
}

func (i indexer) GetByKey(key string) (any, bool, error) {
	object, found, err := i.Indexer.GetByKey(key)
	lease, isLease := object.(*coordinationv1.Lease)
	if !isLease || lease.Namespace != corev1.NamespaceNodeLease {
		return object, found, err
	}
	if latest, sent := i.relay.beats.Load(lease.Name); sent && latest.(beat).resourceVersion == lease.ResourceVersion {
		renewed := *lease
		renewed.Spec.RenewTime = new(metav1.NewMicroTime(latest.(beat).at))
		return &renewed, true, nil
	}
	return object, found, err
}
