// Package roster lists a namespace's ReplicaSets from a slice. The Deployment
// controller lists them all in each sync, and an informer's store looks each up by its key.
package roster

import (
	"slices"
	"sync"

	"k8s.io/client-go/tools/cache"
)

// roster holds the objects that one handler has been told of.
type roster struct {
	mu         sync.RWMutex
	namespaces map[string]*namespace
	// synced is nil until there is a handler.
	synced cache.InformerSynced
}

type namespace struct {
	objects []any
	names   []string
	places  map[string]int
}

// list reports false until the handler has been told of all that the informer began with.
func (r *roster) list(name string) ([]any, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.synced == nil || !r.synced() {
		return nil, false
	}
	if space := r.namespaces[name]; space != nil {
		return slices.Clone(space.objects), true
	}
	return nil, true
}

func (r *roster) put(key cache.ObjectName, object any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	space := r.namespaces[key.Namespace]
	if space == nil {
		space = &namespace{places: map[string]int{}}
		r.namespaces[key.Namespace] = space
	}
	if place, known := space.places[key.Name]; known {
		space.objects[place] = object
		return
	}
	space.places[key.Name] = len(space.objects)
	space.objects, space.names = append(space.objects, object), append(space.names, key.Name)
}

func (r *roster) remove(key cache.ObjectName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	space := r.namespaces[key.Namespace]
	if space == nil {
		return
	}
	place, known := space.places[key.Name]
	if !known {
		return
	}
	last := len(space.objects) - 1
	space.objects[place], space.names[place] = space.objects[last], space.names[last]
	space.places[space.names[place]] = place
	delete(space.places, key.Name)
	space.objects, space.names = slices.Delete(space.objects, last, last+1), space.names[:last]
	if last == 0 {
		delete(r.namespaces, key.Namespace)
	}
}
