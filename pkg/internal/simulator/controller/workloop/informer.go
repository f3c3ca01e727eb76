package workloop

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// Handler returns event handlers that all call changed. before is nil for a new object, and after
// for a deleted one. Both are nil if the informer has no copy of the deleted object.
func Handler[T Object](changed func(key Key, before, after T)) cache.TypedResourceEventHandlerFuncs[T] {
	var none T
	return cache.TypedResourceEventHandlerFuncs[T]{
		AddFunc:    func(object T) { changed(cache.MetaObjectToName(object), none, object) },
		UpdateFunc: func(before, after T) { changed(cache.MetaObjectToName(after), before, after) },
		DeleteFunc: func(deleted cache.DeletedObject[T]) { changed(deleted.GetObjectName(), deleted.OptionalObj, none) },
	}
}

// OnEvent has notify called with the key of each object that is added, updated or deleted.
func OnEvent(informer cache.SharedIndexInformer, notify func(Key)) error {
	handle := func(item any) {
		if key, err := cache.DeletionHandlingObjectToName(item); err == nil {
			notify(key)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, item any) { handle(item) }, DeleteFunc: handle})
	return err
}

// ListLatest keeps an informer from starting with a stale list, which could
// lack addresses that the previous simulator allocated.
func ListLatest(options *metav1.ListOptions) {
	if options.ResourceVersion == "0" {
		options.ResourceVersion = ""
	}
}

// NoWatchList is embedded in a client to make informers start with a list and not a streaming watch.
// While the server is down, a streaming watch sleeps for up to a minute and ignores its context.
type NoWatchList struct{}

// IsWatchListSemanticsUnSupported is the method that client-go looks for.
func (NoWatchList) IsWatchListSemanticsUnSupported() bool { return true }
