// Package nsdelete ends the namespace controller's waits when what they are for has happened.
//
// Upstream waits 5 seconds before it empties a namespace, for the creates that were admitted before the deletion.
// It then waits half of the pods' grace period, and 8 seconds for finalizers, before it looks again.
package nsdelete

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	pollInterval = 50 * time.Millisecond
	// After maxPasses, the backoff is longer than upstream's wait for finalizers.
	maxPasses = 8
)

type queue struct {
	workqueue.TypedRateLimitingInterface[string]
	ctx    context.Context
	writes *Writes
	pods   cache.Indexer

	mu sync.Mutex
	// passes counts the controller's attempts at each namespace that it has not finished.
	passes map[string]int
	// deadlines are of the namespaces that a goroutine waits for.
	deadlines map[string]time.Time
}

// Queue wraps the controller's queue.
func Queue(ctx context.Context, upstream workqueue.TypedRateLimitingInterface[string], writes *Writes, pods cache.Indexer) workqueue.TypedRateLimitingInterface[string] {
	return &queue{
		TypedRateLimitingInterface: upstream, ctx: ctx, writes: writes, pods: pods,
		passes: map[string]int{}, deadlines: map[string]time.Time{},
	}
}

func (q *queue) Get() (string, bool) {
	namespace, shutDown := q.TypedRateLimitingInterface.Get()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.passes[namespace]++
	return namespace, shutDown
}

func (q *queue) Forget(namespace string) {
	q.TypedRateLimitingInterface.Forget(namespace)
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.passes, namespace)
}

// AddAfter keeps one deadline for a namespace, the earliest, as upstream's queue does.
func (q *queue) AddAfter(namespace string, longest time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	deadline := time.Now().Add(longest)
	switch earlier, waiting := q.deadlines[namespace]; {
	case waiting && earlier.Before(deadline):
	case waiting:
		q.deadlines[namespace] = deadline
	case q.passes[namespace] >= maxPasses:
		q.TypedRateLimitingInterface.AddAfter(namespace, longest)
	default:
		q.deadlines[namespace] = deadline
		go q.addWhenReady(namespace, q.passes[namespace], q.writes.current(namespace))
	}
}

// addWhenReady sees only whether pods remain after a pass, so it backs off in case something else does.
func (q *queue) addWhenReady(namespace string, passes int, written func() bool) {
	earliest := time.Now().Add(pollInterval << passes)
	// The first interval is for a write that its client has cancelled, and that etcd may still commit.
	_ = wait.PollUntilContextCancel(q.ctx, pollInterval, false, func(context.Context) (bool, error) {
		ready := written() && !time.Now().Before(earliest) && (passes == 0 || !q.hasPods(namespace))
		q.mu.Lock()
		defer q.mu.Unlock()
		if !ready && time.Now().Before(q.deadlines[namespace]) {
			return false, nil
		}
		delete(q.deadlines, namespace)
		q.Add(namespace)
		return true, nil
	})
}

func (q *queue) hasPods(namespace string) bool {
	pods, err := q.pods.ByIndex(cache.NamespaceIndex, namespace)
	return err != nil || len(pods) > 0
}
