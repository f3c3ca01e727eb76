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
	// maxDoublings of pollInterval are longer than upstream waits for finalizers.
	maxDoublings = 10
)

type queue struct {
	workqueue.TypedRateLimitingInterface[string]
	ctx    context.Context
	writes *Writes
	pods   cache.Indexer

	mu sync.Mutex
	// passes counts the controller's attempts at each namespace that it has not finished.
	passes map[string]int
}

// Queue wraps the controller's queue. No namespace comes out of it later than upstream asks.
func Queue(ctx context.Context, upstream workqueue.TypedRateLimitingInterface[string], writes *Writes, pods cache.Indexer) workqueue.TypedRateLimitingInterface[string] {
	return &queue{TypedRateLimitingInterface: upstream, ctx: ctx, writes: writes, pods: pods, passes: map[string]int{}}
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

// AddAfter backs off between passes, as only the pods are known to be what a pass has left.
func (q *queue) AddAfter(namespace string, longest time.Duration) {
	q.mu.Lock()
	passes := q.passes[namespace]
	q.mu.Unlock()
	written, earliest := q.writes.current(namespace), time.Now().Add(pollInterval<<min(passes, maxDoublings))
	go func() {
		_ = wait.PollUntilContextTimeout(q.ctx, pollInterval, longest, true, func(context.Context) (bool, error) {
			return written() && (passes == 0 || time.Now().After(earliest) && !q.hasPods(namespace)), nil
		})
		q.Add(namespace)
	}()
}

func (q *queue) hasPods(namespace string) bool {
	pods, err := q.pods.ByIndex(cache.NamespaceIndex, namespace)
	return err != nil || len(pods) > 0
}
