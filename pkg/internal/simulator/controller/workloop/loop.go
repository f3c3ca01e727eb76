// Package workloop holds what the simulator's controllers share: a
// level-triggered work queue, informer helpers, a cache that knows when it
// lags behind the controller's own writes, and a way to spread periodic work.
package workloop

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	minBackoff = 5 * time.Millisecond
	maxBackoff = 5 * time.Second
	// quietFailures in a row are expected of a cluster that is starting, and not logged.
	quietFailures = 8
	// stopGrace lets a write in flight complete before Run returns. If it were
	// cancelled, the next simulator could miss the address that it assigns.
	stopGrace = 2 * time.Second
)

// Key names an object.
type Key = cache.ObjectName

// SyncFunc brings one object to its wanted state. A positive duration asks for
// another call no later than that, whatever the error. An error is retried with
// backoff. Calls for one key never overlap.
type SyncFunc func(ctx context.Context, key Key) (again time.Duration, err error)

// Loop calls a SyncFunc for the keys added to it, from a fixed number of workers.
type Loop struct {
	sync    SyncFunc
	workers int
	logger  *slog.Logger
	queue   workqueue.TypedRateLimitingInterface[Key]
	backlog *backlog

	syncs, failures atomic.Uint64

	mu        sync.Mutex
	started   bool
	firstPass map[Key]struct{}
	failing   map[Key]struct{}
	lastSync  time.Time
	passed    chan struct{}
}

// Progress is the state of a Loop's queue and workers.
type Progress struct {
	// FirstPassDone is true once every key added before the workers started
	// has been synced, or has failed often enough to be logged.
	FirstPassDone bool
	// LastSync is the time of the last success, or of the end of the first pass.
	LastSync time.Time
	// Started is true once the caches are filled and the workers run.
	Started bool
	// Waiting counts the keys that are due, and Failing those that have failed often enough to be logged.
	Waiting, Failing int
	// Lag is how long the first key has been due, and Stalled for how much of that time no worker has taken any.
	Lag, Stalled time.Duration
	// Syncs and Failures count the calls of the SyncFunc, and Waited sums the time for which their keys were due.
	Syncs, Failures uint64
	Waited          time.Duration
}

// New returns a Loop that collects keys. Only Run releases it.
func New(logger *slog.Logger, workers int, sync SyncFunc) *Loop {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[Key](minBackoff, maxBackoff)
	due := &backlog{}
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[Key]{
		Queue: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[Key]{Queue: due}),
	})
	return &Loop{
		sync:      sync,
		workers:   workers,
		logger:    logger,
		queue:     workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[Key]{DelayingQueue: delaying}),
		backlog:   due,
		failing:   map[Key]struct{}{},
		firstPass: map[Key]struct{}{},
		passed:    make(chan struct{}),
	}
}

// SetWorkers replaces the number of workers, unless count is 0. It must precede Run.
func (l *Loop) SetWorkers(count int) { l.workers = cmp.Or(count, l.workers) }

// Add asks for a sync of key. It never blocks.
func (l *Loop) Add(key Key) {
	l.mu.Lock()
	if !l.started {
		l.firstPass[key] = struct{}{}
	}
	l.mu.Unlock()
	l.queue.Add(key)
}

// AddAll asks for a sync of every object in an informer's store.
func (l *Loop) AddAll(store cache.Store) {
	for _, text := range store.ListKeys() {
		key, _ := cache.ParseObjectName(text) // The informer made the text.
		l.Add(key)
	}
}

// AddAfter asks for a sync of key no later than after delay, which batches a burst of changes.
func (l *Loop) AddAfter(key Key, delay time.Duration) { l.queue.AddAfter(key, delay) }

// FirstPass is closed when Progress first reports FirstPassDone.
func (l *Loop) FirstPass() <-chan struct{} { return l.passed }

// Progress may be called at any time.
func (l *Loop) Progress() Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	progress := Progress{
		FirstPassDone: l.started && len(l.firstPass) == 0, LastSync: l.lastSync,
		Started: l.started, Failing: len(l.failing), Syncs: l.syncs.Load(), Failures: l.failures.Load(),
	}
	l.backlog.describe(&progress)
	return progress
}

// Run waits for the given caches, then works until ctx ends and the syncs under way have returned.
func (l *Loop) Run(ctx context.Context, caches ...cache.DoneChecker) {
	if !cache.WaitFor(ctx, "", caches...) {
		l.queue.ShutDown()
		return
	}
	l.mu.Lock()
	l.started = true
	if len(l.firstPass) == 0 {
		l.lastSync = time.Now()
		close(l.passed)
	}
	l.mu.Unlock()

	syncCtx, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	var workers sync.WaitGroup
	for range l.workers {
		workers.Go(func() {
			for {
				key, shutDown := l.queue.Get()
				if shutDown || ctx.Err() != nil {
					return
				}
				l.process(syncCtx, key)
				l.queue.Done(key)
			}
		})
	}
	<-ctx.Done()
	l.queue.ShutDown()
	defer time.AfterFunc(stopGrace, abort).Stop()
	workers.Wait()
}

func (l *Loop) process(ctx context.Context, key Key) {
	again, err := l.sync(ctx, key)
	l.syncs.Add(1)
	if again > 0 {
		l.queue.AddAfter(key, again)
	}
	switch {
	case err == nil:
		l.queue.Forget(key)
		l.recordResult(key, true)
	case errors.Is(err, ErrStale):
		// The expected event adds the key. This is a fallback in case it never comes.
		l.queue.AddAfter(key, staleTimeout)
	default:
		l.failures.Add(1)
		l.queue.AddRateLimited(key)
		// Logging at powers of two keeps a persistent error from flooding the log.
		if failures := l.queue.NumRequeues(key); failures >= quietFailures && failures&(failures-1) == 0 {
			l.logger.Warn("Sync keeps failing", "name", key.String(), "failures", failures, "err", err)
			l.recordResult(key, false)
		}
	}
}

func (l *Loop) recordResult(key Key, synced bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if synced {
		delete(l.failing, key)
	} else {
		l.failing[key] = struct{}{}
	}
	_, inFirstPass := l.firstPass[key]
	delete(l.firstPass, key)
	passed := inFirstPass && len(l.firstPass) == 0
	if passed {
		close(l.passed)
	}
	if synced || passed {
		l.lastSync = time.Now()
	}
}
