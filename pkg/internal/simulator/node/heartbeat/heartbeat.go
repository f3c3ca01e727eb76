// Package heartbeat lets a node-lifecycle controller ask a simulator in the same process which nodes are alive.
// That saves every second Lease update, and no node turns Unknown because its update waits for a busy CPU.
package heartbeat

import (
	"context"
	"strings"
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

// Relay connects the two. The zero value is ready for use, and a nil Relay has no listener.
type Relay struct {
	listening atomic.Bool
	alive     atomic.Pointer[func(node string) bool]
}

// Listening reports whether a node controller asks. If none does, each heartbeat must be written.
func (r *Relay) Listening() bool { return r != nil && r.listening.Load() }

// Answer has alive answer for the nodes until ctx ends.
func (r *Relay) Answer(ctx context.Context, alive func(node string) bool) {
	if r != nil {
		r.alive.Store(&alive)
		context.AfterFunc(ctx, func() { r.alive.CompareAndSwap(&alive, nil) })
	}
}

// Listen returns informers for the node controller, which runs until ctx ends.
// In their lister, the Lease of a node that is alive has been renewed since it was last read.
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

// The node controller times a renewal by its own clock, and only asks whether the renew time has grown. It must also
// grow with a write that began before this read, or the controller would take its cache to be stale for good.
// So the time moves on from the stored one, more slowly than the clock by this factor.
const slowness = 1_000_000

func (i indexer) GetByKey(key string) (any, bool, error) {
	object, found, err := i.Indexer.GetByKey(key)
	node, ofNode := strings.CutPrefix(key, corev1.NamespaceNodeLease+"/")
	if alive := i.relay.alive.Load(); err != nil || !ofNode || alive == nil || !(*alive)(node) {
		return object, found, err
	}
	var lease coordinationv1.Lease
	if found {
		lease = *object.(*coordinationv1.Lease)
	}
	stored := time.Unix(0, 0)
	if lease.Spec.RenewTime != nil {
		stored = lease.Spec.RenewTime.Time
	}
	lease.Spec.RenewTime = new(metav1.NewMicroTime(stored.Add(time.Since(stored) / slowness)))
	return &lease, true, nil
}
