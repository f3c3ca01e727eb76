package nsdelete

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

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
				writes, pods := &Writes{}, cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
				q := Queue(t.Context(), workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]()), writes, pods)
				defer q.ShutDown()
				for range test.passes {
					q.Add("ours")
					namespace, _ := q.Get()
					q.Done(namespace)
				}
				pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: test.namespace, Name: "pod"}}
				testutil.NoError(t, pods.Add(pod))
				time.AfterFunc(test.pod, func() { _ = pods.Delete(pod) })
				ctx := request.WithRequestInfo(t.Context(), &request.RequestInfo{Namespace: test.namespace, Verb: "create"})
				go writes.Track(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(test.write) })).
					ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil))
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
		pods := cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
		q := Queue(t.Context(), workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]()), &Writes{}, pods)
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
