package eventbatch

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/informers/apps"
	"k8s.io/client-go/informers/core"
	"k8s.io/client-go/informers/internalinterfaces"
	"k8s.io/client-go/tools/cache"
)

// Factory returns the informers of shared, which must span all namespaces, for
// one controller. Events of the groups core and apps share one batch, which lasts for longestHold at most.
func Factory(shared informers.SharedInformerFactory, longestHold time.Duration) informers.SharedInformerFactory {
	return factory{shared, newBatcher(longestHold)}
}

type factory struct {
	informers.SharedInformerFactory
	batch *batcher
}

func (f factory) Core() core.Interface { return core.New(f, metav1.NamespaceAll, nil) }

func (f factory) Apps() apps.Interface { return apps.New(f, metav1.NamespaceAll, nil) }

func (f factory) InformerFor(kind runtime.Object, build internalinterfaces.NewInformerFunc) cache.SharedIndexInformer {
	return informer{f.SharedInformerFactory.InformerFor(kind, build), f.batch}
}

type informer struct {
	cache.SharedIndexInformer
	batch *batcher
}

func (i informer) AddEventHandler(next cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(next, cache.HandlerOptions{})
}

func (i informer) AddEventHandlerWithResyncPeriod(next cache.ResourceEventHandler, period time.Duration) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(next, cache.HandlerOptions{ResyncPeriod: &period})
}

func (i informer) AddEventHandlerWithOptions(next cache.ResourceEventHandler, options cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	return i.SharedIndexInformer.AddEventHandlerWithOptions(handler{next, i.batch}, options)
}

type handler struct {
	next  cache.ResourceEventHandler
	batch *batcher
}

func (h handler) OnAdd(object any, initial bool) {
	if initial {
		// The registration counts as synced when this returns.
		h.next.OnAdd(object, true)
		return
	}
	h.batch.add(func() { h.next.OnAdd(object, false) })
}

func (h handler) OnUpdate(before, after any) { h.batch.add(func() { h.next.OnUpdate(before, after) }) }

func (h handler) OnDelete(object any) { h.batch.add(func() { h.next.OnDelete(object) }) }
