package eventbatch

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/informers/apps"
	"k8s.io/client-go/informers/core"
	"k8s.io/client-go/informers/internalinterfaces"
	"k8s.io/client-go/tools/cache"
)

// Policy says how long one controller's events may be held.
type Policy struct {
	MaxDelay time.Duration
	// IgnoresNodeHealth is for a controller to which a node's conditions and taints are not urgent.
	// Any other hears of a change of those at once.
	IgnoresNodeHealth bool
	// OnlyNodes has an event of any other kind end the batch, so that the controller acts on it with all that it would know.
	OnlyNodes bool
}

// Factory returns the informers of shared, which must span all namespaces, for
// one controller. Events of the groups core and apps share one batch.
func Factory(shared informers.SharedInformerFactory, policy Policy) informers.SharedInformerFactory {
	return factory{shared, dispatcher{newBatcher(policy.MaxDelay), policy}}
}

type dispatcher struct {
	batch  *batcher
	policy Policy
}

// dispatch takes the event that changed before into after. One of them is nil for an addition or a deletion.
func (d dispatcher) dispatch(before, after any, deliver func()) {
	was, is := nodeOf(before), nodeOf(after)
	switch node := cmp.Or(is, was); {
	case node == nil && d.policy.OnlyNodes:
		d.batch.flush()
		deliver()
	case node == nil || d.policy.IgnoresNodeHealth:
		d.batch.add("", deliver)
	case healthChanged(was, is):
		d.batch.addNow(node.Name, deliver)
	default:
		d.batch.add(node.Name, deliver)
	}
}

type factory struct {
	informers.SharedInformerFactory
	events dispatcher
}

func (f factory) Core() core.Interface { return core.New(f, metav1.NamespaceAll, nil) }

func (f factory) Apps() apps.Interface { return apps.New(f, metav1.NamespaceAll, nil) }

func (f factory) InformerFor(kind runtime.Object, build internalinterfaces.NewInformerFunc) cache.SharedIndexInformer {
	return informer{f.SharedInformerFactory.InformerFor(kind, build), f.events}
}

type informer struct {
	cache.SharedIndexInformer
	events dispatcher
}

func (i informer) AddEventHandler(next cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(next, cache.HandlerOptions{})
}

func (i informer) AddEventHandlerWithResyncPeriod(next cache.ResourceEventHandler, period time.Duration) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(next, cache.HandlerOptions{ResyncPeriod: &period})
}

func (i informer) AddEventHandlerWithOptions(next cache.ResourceEventHandler, options cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	return i.SharedIndexInformer.AddEventHandlerWithOptions(handler{next, i.events}, options)
}

type handler struct {
	next   cache.ResourceEventHandler
	events dispatcher
}

func (h handler) OnAdd(object any, initial bool) {
	if initial {
		// The registration counts as synced when this returns.
		h.next.OnAdd(object, true)
		return
	}
	h.events.dispatch(nil, object, func() { h.next.OnAdd(object, false) })
}

func (h handler) OnUpdate(before, after any) {
	h.events.dispatch(before, after, func() { h.next.OnUpdate(before, after) })
}

func (h handler) OnDelete(object any) {
	h.events.dispatch(object, nil, func() { h.next.OnDelete(object) })
}
