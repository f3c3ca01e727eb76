package recording

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/watchtime"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

const (
	// maxOutage is how long, in real time, a watch may keep failing.
	maxOutage  = 5 * time.Minute
	retryDelay = 500 * time.Millisecond
	// warningPeriod keeps all the watches from reporting one outage.
	warningPeriod = time.Minute
)

// event is one of an object's change, the end of a list, and a warning.
type event struct {
	// at is read from the clock when the event is sent, unless it is known.
	at      time.Duration
	listing snapshot.Listing
	// onlyForMask is true of a Secret that is watched for its values.
	onlyForMask bool

	object  *unstructured.Unstructured
	deleted bool
	// listed has all the objects that exist.
	listed  sets.Set[objectName]
	warning string
}

// watcher keeps watches going. An informer would hold every object decoded, and tell its time only after a queue.
type watcher struct {
	client      dynamic.Interface
	source      *snapshot.Source
	clock       *stopwatch
	events      chan event
	lastWarning atomic.Int64
	// opening counts the watches that have not yet begun or failed.
	opening atomic.Int32
}

func (w *watcher) send(ctx context.Context, e event) error {
	if e.at == 0 {
		e.at = w.clock.elapsed(ctx)
	}
	select {
	case w.events <- e:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (w *watcher) warnOfGap(ctx context.Context, problem string) {
	if last, now := w.lastWarning.Load(), time.Now().Unix(); now-last >= int64(warningPeriod.Seconds()) && w.lastWarning.CompareAndSwap(last, now) {
		_ = w.send(ctx, event{warning: ui.Printable(problem) + "; changes in the meantime are recorded late, and may be merged"})
	}
}

// followSecrets only warns if it fails, as the export does for a list.
func (w *watcher) followSecrets(ctx context.Context, listing snapshot.Listing) {
	if err := w.follow(ctx, listing, true); ctx.Err() == nil {
		_ = w.send(ctx, event{warning: "the file keeps any copy of a Secret that is new from now on, as Secrets cannot be watched: " + ui.Printable(errors.Unwrap(err).Error())})
	}
}

// follow sends a listing's changes until ctx ends, or with an error the cluster stays away.
func (w *watcher) follow(ctx context.Context, listing snapshot.Listing, onlyForMask bool) error {
	var failingSince time.Time
	opened := sync.OnceFunc(func() { w.opening.Add(-1) })
	for first := true; ; first = false {
		began := time.Now()
		base := event{listing: listing, onlyForMask: onlyForMask}
		var err error
		if listing.ResourceVersion == "" {
			err = w.listAgain(ctx, &listing, base)
		}
		if err == nil {
			err = w.watch(ctx, &listing, base, func() {
				failingSince = time.Time{}
				opened()
			})
		}
		switch opened(); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil:
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err), apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
			listing.ResourceVersion = ""
			w.warnOfGap(ctx, fmt.Sprintf("the watch of %s has expired, so they are listed again", listing.Resource))
		case apierrors.IsNotFound(err):
			listing.ResourceVersion = "" // Its CRD has been deleted, and may come back.
		case first && apierrors.IsForbidden(err):
			return fmt.Errorf("watch %s: %w; use other credentials, or add --exclude %[1]s", listing.Resource, err)
		case failingSince.IsZero():
			failingSince = time.Now()
			w.warnOfGap(ctx, fmt.Sprintf("the watch of %s has failed, and is tried again: %v", listing.Resource, err))
		case time.Since(failingSince) > maxOutage:
			return fmt.Errorf("the watch of %s has failed for %s: %w; record again once the cluster answers", listing.Resource, maxOutage, err)
		}
		interrupt.Sleep(ctx, retryDelay-time.Since(began))
	}
}

func (w *watcher) listAgain(ctx context.Context, listing *snapshot.Listing, e event) error {
	listed := sets.New[objectName]()
	e.at = w.clock.elapsed(ctx)
	err := w.source.List(ctx, listing, func(object *unstructured.Unstructured) error {
		listed.Insert(nameOf(object))
		e.object = object
		return w.send(ctx, e)
	})
	if err != nil {
		return err
	}
	e.object, e.listed = nil, listed
	return w.send(ctx, e)
}

// watch moves the listing's resource version on, and returns nil if the server ends the watch.
func (w *watcher) watch(ctx context.Context, listing *snapshot.Listing, e event, works func()) error {
	stream, err := w.client.Resource(listing.Resource.GVR()).Namespace(listing.Namespace).
		Watch(ctx, metav1.ListOptions{ResourceVersion: listing.ResourceVersion, AllowWatchBookmarks: true})
	if err != nil {
		return err
	}
	defer stream.Stop()
	works()
	for change := range stream.ResultChan() {
		object, isObject := change.Object.(*unstructured.Unstructured)
		if !isObject || change.Type == watch.Error {
			return apierrors.FromObject(change.Object)
		}
		if now, told := watchtime.Of(object); told && change.Type == watch.Bookmark {
			e.at = now.Sub(w.clock.start)
			continue
		}
		if listing.ResourceVersion = object.GetResourceVersion(); change.Type == watch.Bookmark {
			continue
		}
		e.object, e.deleted = object, change.Type == watch.Deleted
		if err := w.send(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// stopwatch measures the cluster's time since a start.
type stopwatch struct {
	start time.Time
	now   func(context.Context) (time.Time, error)

	mutex sync.Mutex
	// reading is the last one, and readAt its real time.
	reading, readAt time.Time
}

// startStopwatch takes nil for the real clock.
func startStopwatch(ctx context.Context, now func(context.Context) (time.Time, error)) (*stopwatch, error) {
	if now == nil {
		now = func(context.Context) (time.Time, error) { return time.Now(), nil }
	}
	start, err := now(ctx)
	return &stopwatch{start: start, now: now, reading: start, readAt: time.Now()}, err
}

// elapsed goes on at the real pace while the clock cannot be read.
func (s *stopwatch) elapsed(ctx context.Context) time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	reading, err := s.now(ctx)
	if err != nil {
		return s.reading.Sub(s.start) + time.Since(s.readAt)
	}
	s.reading, s.readAt = reading, time.Now()
	return reading.Sub(s.start)
}
