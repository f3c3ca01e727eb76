// Package nsdelete ends the namespace controller's waits when what they are for has happened.
//
// Upstream waits 5 seconds before it empties a namespace, for the creates that were admitted before the deletion.
// It then waits half of the pods' grace period, and 8 seconds for finalizers, before it looks again.
package nsdelete

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	pollInterval = 50 * time.Millisecond
	// After maxPasses, the backoff is longer than upstream's wait for finalizers.
	maxPasses = 8
)

// Cluster is where the queue sees the causes of the waits.
type Cluster struct {
	Writes *Writes
	Pods   cache.Indexer
	// Namespaces is the controller's cache, and AdmissionNamespaces the API server's. Either may lag.
	Namespaces, AdmissionNamespaces corelisters.NamespaceLister
}

type queue struct {
	workqueue.TypedRateLimitingInterface[string]
	Cluster
	ctx context.Context

	mu sync.Mutex
	// passes counts the controller's attempts at each namespace that it has not finished.
	passes map[string]int
	// deadlines are of the namespaces that a goroutine waits for.
	deadlines map[string]time.Time
}

// Queue wraps the controller's queue.
func Queue(ctx context.Context, upstream workqueue.TypedRateLimitingInterface[string], cluster Cluster) workqueue.TypedRateLimitingInterface[string] {
	return &queue{
		TypedRateLimitingInterface: upstream, Cluster: cluster, ctx: ctx,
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
		go q.addWhenReady(namespace, q.passes[namespace])
	}
}

// addWhenReady sees only whether pods remain after a pass, so it backs off in case something else does.
func (q *queue) addWhenReady(namespace string, passes int) {
	written := q.lastWrites(namespace)
	earliest := time.Now().Add(pollInterval << passes)
	// The first interval is for a write that its client has cancelled, and that etcd may still commit.
	_ = wait.PollUntilContextCancel(q.ctx, pollInterval, false, func(context.Context) (bool, error) {
		ready := written != nil && written() && !time.Now().Before(earliest) && (passes == 0 || !q.hasPods(namespace))
		if written == nil {
			written = q.lastWrites(namespace)
		}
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

// lastWrites returns nil while admission may still let a create into the namespace.
func (q *queue) lastWrites(namespace string) (ended func() bool) {
	if deleted, err := q.Namespaces.Get(namespace); err == nil {
		if seen, err := q.AdmissionNamespaces.Get(namespace); err != nil || seen.UID != deleted.UID || seen.Status.Phase != corev1.NamespaceTerminating {
			return nil
		}
	}
	return q.Writes.current(namespace)
}

func (q *queue) hasPods(namespace string) bool {
	pods, err := q.Pods.ByIndex(cache.NamespaceIndex, namespace)
	return err != nil || len(pods) > 0
}
