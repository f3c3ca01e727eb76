package nsdelete

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func newIndexer() cache.Indexer {
	return cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
}

func newQueue(t *testing.T, writes *Writes, pods, namespaces, admission cache.Indexer) workqueue.TypedRateLimitingInterface[string] {
	return Queue(t.Context(), workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]()), Cluster{
		Writes: writes, Pods: pods, Namespaces: corelisters.NewNamespaceLister(namespaces), AdmissionNamespaces: corelisters.NewNamespaceLister(admission),
	})
}

func ourNamespace(uid types.UID, phase corev1.NamespacePhase) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ours", UID: uid}, Status: corev1.NamespaceStatus{Phase: phase}}
}

func TestTheFirstPassWaitsForAdmission(t *testing.T) {
	for name, stale := range map[string]*corev1.Namespace{
		"unknown": nil, "active": ourNamespace("new", corev1.NamespaceActive), "an earlier one of that name": ourNamespace("old", corev1.NamespaceTerminating),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				writes, namespaces, admission, deleted := &Writes{}, newIndexer(), newIndexer(), ourNamespace("new", corev1.NamespaceTerminating)
				testutil.NoError(t, namespaces.Add(deleted))
				if stale != nil {
					testutil.NoError(t, admission.Add(stale))
				}
				q := newQueue(t, writes, newIndexer(), namespaces, admission)
				defer q.ShutDown()
				// Just before admission learns of the deletion, it lets in a create that takes a second.
				time.AfterFunc(time.Second-1, func() {
					time.AfterFunc(time.Second, writes.Begin("ours"))
					_ = admission.Update(deleted)
				})
				began := time.Now()
				q.AddAfter("ours", 5*time.Second)
				if q.Get(); time.Since(began) != 2*time.Second {
					t.Errorf("the namespace came out after %s, want 2s", time.Since(began))
				}
			})
		})
	}
}

func TestWaitsEndWithTheirCause(t *testing.T) {
	const longest = 5 * time.Second
	for _, test := range []struct {
		name string
		// The write and the pod last this long.
		write, pod time.Duration
		namespace  string
		passes     int
		want       time.Duration
	}{
		{name: "nothing to wait for", want: pollInterval},
		{name: "a create in progress", namespace: "ours", write: time.Second - 1, want: time.Second},
		{name: "a create that hangs", namespace: "ours", write: time.Minute, want: longest},
		{name: "a create elsewhere", namespace: "other", write: time.Second, want: pollInterval},
		{name: "pods before the first pass", namespace: "ours", pod: time.Second, want: pollInterval},
		{name: "pods that are stopping", namespace: "ours", pod: time.Second - 1, passes: 1, want: time.Second},
		{name: "pods that stay", namespace: "ours", pod: time.Minute, passes: 1, want: longest},
		{name: "a finalizer, at first", passes: 1, want: 2 * pollInterval},
		{name: "a finalizer that stays", passes: 100, want: longest},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				writes, pods, namespaces := &Writes{}, newIndexer(), newIndexer()
				testutil.NoError(t, namespaces.Add(ourNamespace("new", corev1.NamespaceTerminating)))
				q := newQueue(t, writes, pods, namespaces, namespaces)
				defer q.ShutDown()
				for range test.passes {
					q.Add("ours")
					namespace, _ := q.Get()
					q.Done(namespace)
				}
				pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: test.namespace, Name: "pod"}}
				testutil.NoError(t, pods.Add(pod))
				time.AfterFunc(test.pod, func() { _ = pods.Delete(pod) })
				time.AfterFunc(test.write, writes.Begin(test.namespace))
				synctest.Wait()

				began := time.Now()
				q.AddAfter("ours", longest)
				if q.Get(); time.Since(began) != test.want {
					t.Errorf("the namespace came out after %s, want %s", time.Since(began), test.want)
				}
				time.Sleep(time.Minute)
			})
		})
	}
}

func TestEventsDoNotMultiplyThePassesAtAStuckNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const retry, period = 8 * time.Second, 10 * time.Minute
		q := newQueue(t, &Writes{}, newIndexer(), newIndexer(), newIndexer())
		for event := range 20 {
			time.AfterFunc(time.Duration(event)*1300*time.Millisecond, func() { q.AddAfter("stuck", 5*time.Second) })
		}
		time.AfterFunc(period, q.ShutDown)
		passes := 0
		for namespace, ended := q.Get(); !ended; namespace, ended = q.Get() {
			passes++
			q.AddAfter(namespace, retry)
			q.Done(namespace)
		}
		if upstream := int(period / retry); passes < upstream || passes > upstream+2*maxPasses {
			t.Errorf("%d passes, want about upstream's %d", passes, upstream)
		}
	})
}
