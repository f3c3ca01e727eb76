// Package sharedcache keeps one copy of each pod, node, Lease and
// ReplicaSet for the API server's watch cache and all informers in its process.
//
// An informer's watch is still a request to the API server, which authorizes,
// audits, filters and ends it. Only the events go another way: from the watch
// cache to the informer as pointers, where upstream encodes and decodes them.
package sharedcache

import (
	"context"
	"hash/maphash"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/utils/ptr"
)

// object is an API object other than a list or a Status.
type object interface {
	runtime.Object
	metav1.Object
}

// Resource knows the latest version of each object of one resource.
type Resource struct {
	version schema.GroupVersion

	mu     sync.Mutex
	latest map[cache.ObjectName]versions
	// siblings are recent objects by owner. The next object of that owner is likely to have equal fields.
	siblings [1024]object
	seed     maphash.Seed
}

// versions are one state of an object, as the watch cache and as informers have it.
type versions struct{ internal, external object }

// NewResource returns nil for a resource that is not shared. The shared ones are
// those of which a large cluster has many, and that are served as they are stored.
// Deployments are not: the hash of a template depends on whether its quantities have been printed.
func NewResource(resource schema.GroupResource) *Resource {
	switch resource.String() {
	case "pods", "nodes", "leases.coordination.k8s.io", "replicasets.apps":
		return &Resource{
			version: schema.GroupVersion{Group: resource.Group, Version: "v1"},
			latest:  map[cache.ObjectName]versions{}, seed: maphash.MakeSeed(),
		}
	}
	return nil
}

// Tap returns the storage to give the watch cache. r sees each object on its way there.
func (r *Resource) Tap(store storage.Interface) storage.Interface { return tapped{store, r} }

type tapped struct {
	storage.Interface
	resource *Resource
}

func (t tapped) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	source, err := t.Interface.Watch(ctx, key, options)
	if err != nil {
		return nil, err
	}
	if ptr.Deref(options.SendInitialEvents, false) {
		t.resource.forget()
	}
	events := make(chan watch.Event, 100)
	tap := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		for event := range source.ResultChan() {
			t.resource.note(event)
			select {
			case events <- event:
			case <-tap.StopChan():
				return
			}
		}
	}()
	go func() {
		<-tap.StopChan()
		source.Stop()
	}()
	return tap, nil
}

func (r *Resource) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.latest)
}

// note may change the event's object, which nothing else has seen yet.
func (r *Resource) note(event watch.Event) {
	if timed, ok := event.Object.(storage.WatchEventWithRecordTime); ok {
		event.Object = timed.Unwrap()
	}
	fresh, ok := event.Object.(object)
	if !ok || event.Type == watch.Bookmark {
		return
	}
	name := cache.MetaObjectToName(fresh)
	r.mu.Lock()
	defer r.mu.Unlock()
	sibling := r.siblingOf(fresh)
	dedupe(fresh, r.latest[name].internal, *sibling)
	delete(r.latest, name)
	if event.Type == watch.Deleted {
		return
	}
	*sibling = fresh
	// A failure recurs, and is reported, when a watch gets to this object.
	if external, err := r.convert(fresh); err == nil {
		r.latest[name] = versions{fresh, external}
	}
}

// siblingOf finds the place for objects of one owner that have had as many writers.
func (r *Resource) siblingOf(fresh object) *object {
	var owner types.UID
	if controller := metav1.GetControllerOfNoCopy(fresh); controller != nil {
		owner = controller.UID
	}
	hash := maphash.String(r.seed, string(owner)) + uint64(len(fresh.GetManagedFields()))
	return &r.siblings[hash%uint64(len(r.siblings))]
}

// convert returns a shallow copy in the form that a client decodes, without the managed
// fields. Each informer would otherwise drop those by changing the object.
func (r *Resource) convert(internal runtime.Object) (object, error) {
	converted, err := legacyscheme.Scheme.UnsafeConvertToVersion(internal, r.version)
	if err != nil {
		return nil, err
	}
	external := converted.(object)
	external.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	external.SetManagedFields(nil)
	return external, nil
}

// forInformer returns the object of an event from the watch cache. It is the shared
// one, unless a newer version has replaced that: the informer's copy is then soon replaced too.
func (r *Resource) forInformer(event watch.Event) (runtime.Object, error) {
	if event.Type == watch.Error {
		return event.Object, nil
	}
	if meta, ok := event.Object.(metav1.Object); ok && (event.Type == watch.Added || event.Type == watch.Modified) {
		r.mu.Lock()
		shared := r.latest[cache.MetaObjectToName(meta)].external
		r.mu.Unlock()
		if shared != nil && shared.GetResourceVersion() == meta.GetResourceVersion() {
			return shared, nil
		}
	}
	if wrapped, ok := event.Object.(runtime.CacheableObject); ok {
		return r.convert(wrapped.GetObject())
	}
	return r.convert(event.Object.DeepCopyObject())
}
