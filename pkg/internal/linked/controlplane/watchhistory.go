package controlplane

import (
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage/cacher"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
)

// minHistory gives a watcher of all objects a buffer of 100 events: upstream takes the history to span 75 seconds, and buffers one of them.
const minHistory = 7500

// prepareForBursts raises the least capacity of the watch cache of pods and of nodes. With upstream's, a watcher of a
// quiet cluster buffers 10 events. The first burst then ends its watch, and its informer may back off and list again.
func prepareForBursts(cache *cacher.Cacher, resource schema.GroupResource) {
	if name := resource.String(); name != "pods" && name != "nodes" {
		return
	}
	watchCache := private.Value(cache, "watchCache").Interface().(sync.Locker)
	watchCache.Lock()
	defer watchCache.Unlock()
	history := private.Value(watchCache, "history").Interface()
	// The cache has only just started. A ring that has not been full yet keeps its order in a longer one.
	if events := private.Value(history, "cache"); events.Len() < minHistory && *private.Field[int](history, "startIndex") == 0 {
		longer := reflect.MakeSlice(events.Type(), minHistory, minHistory)
		reflect.Copy(longer, events)
		events.Set(longer)
		*private.Field[int](history, "capacity"), *private.Field[int](history, "lowerBoundCapacity") = minHistory, minHistory
	}
}
