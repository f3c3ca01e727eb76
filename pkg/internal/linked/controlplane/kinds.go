package controlplane

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/cache"
	"k8s.io/controller-manager/pkg/informerfactory"
)

const (
	// upstreamKindsPeriod is how often upstream's controllers look for new kinds, and how long they wait for caches.
	upstreamKindsPeriod = 30 * time.Second
	// Discovery lags behind a new CRD, so it is polled with a backoff between these two delays.
	minKindsDelay = 100 * time.Millisecond
	maxKindsDelay = 5 * time.Second
)

// kindWatcher notices when the API server gains or loses a kind. It asks nothing while no definition changes.
type kindWatcher struct {
	discovery discovery.DiscoveryInterface
	defined   chan struct{}
}

// newKindWatcher must be called before the informers start.
func newKindWatcher(informers informerfactory.InformerFactory, client discovery.DiscoveryInterface) (kindWatcher, error) {
	w := kindWatcher{discovery: client, defined: make(chan struct{}, 1)}
	note := func(any) {
		select {
		case w.defined <- struct{}{}:
		default:
		}
	}
	for _, resource := range []schema.GroupVersionResource{
		{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
		{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"},
	} {
		informer, err := informers.ForResource(resource)
		if err != nil {
			return w, err
		}
		handler := cache.ResourceEventHandlerFuncs{AddFunc: note, DeleteFunc: note, UpdateFunc: func(_, current any) { note(current) }}
		if _, err := informer.Informer().AddEventHandler(handler); err != nil {
			return w, err
		}
	}
	return w, nil
}

// restartOnChange runs loop until ctx ends, and starts it anew when the kinds change. Upstream's
// loops cannot be woken, but they begin with a pass. Two at once could undo each other's work.
func (w kindWatcher) restartOnChange(ctx context.Context, loop func(context.Context)) {
	known, delay := w.served(), time.Duration(0)
	for ctx.Err() == nil {
		turn, end := context.WithCancel(ctx)
		var running sync.WaitGroup
		running.Go(func() { loop(turn) })
		for changed := false; !changed && w.waitForPoll(ctx, &delay); {
			if now := w.served(); len(now) > 0 && !maps.Equal(now, known) {
				known, changed = now, true
			}
		}
		end()
		running.Wait()
	}
}

// waitForPoll returns true when it is time to ask discovery. A delay of zero means that no poll is due.
func (w kindWatcher) waitForPoll(ctx context.Context, delay *time.Duration) bool {
	var due <-chan time.Time
	if *delay > 0 && *delay < maxKindsDelay {
		due = time.After(*delay)
	}
	select {
	case <-ctx.Done():
		return false
	case <-due:
		*delay *= 2
	case <-w.defined:
		// A stream of changes then costs one poll for each of these delays.
		time.Sleep(minKindsDelay)
		*delay = minKindsDelay
	}
	return true
}

// served leaves out what cannot be discovered, which the controllers' own passes report.
func (w kindWatcher) served() map[schema.GroupVersionResource]struct{} {
	lists, _ := w.discovery.ServerPreferredResources()
	resources, _ := discovery.GroupVersionResources(lists)
	return resources
}
