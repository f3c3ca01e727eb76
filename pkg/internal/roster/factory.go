package roster

import (
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/informers/apps"
	"k8s.io/client-go/informers/internalinterfaces"
	"k8s.io/client-go/tools/cache"
)

// Factory returns the informers of shared, which must span all namespaces, for one controller
// with one handler of ReplicaSets. A list has each change before that handler hears of it.
func Factory(shared informers.SharedInformerFactory) informers.SharedInformerFactory {
	return factory{shared, &roster{namespaces: map[string]*namespace{}}}
}

type factory struct {
	informers.SharedInformerFactory
	roster *roster
}

func (f factory) Apps() apps.Interface { return apps.New(f, metav1.NamespaceAll, nil) }

func (f factory) InformerFor(kind runtime.Object, build internalinterfaces.NewInformerFunc) cache.SharedIndexInformer {
	shared := f.SharedInformerFactory.InformerFor(kind, build)
	if _, ok := kind.(*appsv1.ReplicaSet); !ok {
		return shared
	}
	return informer{shared, f.roster}
}

type informer struct {
	cache.SharedIndexInformer
	roster *roster
}

func (i informer) AddEventHandler(next cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(next, cache.HandlerOptions{})
}

func (i informer) AddEventHandlerWithResyncPeriod(next cache.ResourceEventHandler, period time.Duration) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(next, cache.HandlerOptions{ResyncPeriod: &period})
}

func (i informer) AddEventHandlerWithOptions(next cache.ResourceEventHandler, options cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	i.roster.mu.Lock()
	defer i.roster.mu.Unlock()
	if i.roster.synced != nil {
		return nil, errors.New("a roster cannot keep step with a second handler of ReplicaSets")
	}
	registration, err := i.SharedIndexInformer.AddEventHandlerWithOptions(handler{next, i.roster}, options)
	if err == nil {
		i.roster.synced = registration.HasSynced
	}
	return registration, err
}

func (i informer) GetIndexer() cache.Indexer {
	return indexer{i.SharedIndexInformer.GetIndexer(), i.roster}
}

type indexer struct {
	cache.Indexer
	roster *roster
}

// Index is how a lister asks for a namespace.
func (i indexer) Index(index string, like any) ([]any, error) {
	if meta, ok := like.(metav1.Object); ok && index == cache.NamespaceIndex {
		if objects, complete := i.roster.list(meta.GetNamespace()); complete {
			return objects, nil
		}
	}
	return i.Indexer.Index(index, like)
}

type handler struct {
	next   cache.ResourceEventHandler
	roster *roster
}

func (h handler) OnAdd(object any, initial bool) {
	h.roster.put(cache.MetaObjectToName(object.(metav1.Object)), object)
	h.next.OnAdd(object, initial)
}

func (h handler) OnUpdate(before, after any) {
	h.roster.put(cache.MetaObjectToName(after.(metav1.Object)), after)
	h.next.OnUpdate(before, after)
}

func (h handler) OnDelete(object any) {
	if key, err := cache.DeletionHandlingObjectToName(object); err == nil {
		h.roster.remove(key)
	}
	h.next.OnDelete(object)
}
