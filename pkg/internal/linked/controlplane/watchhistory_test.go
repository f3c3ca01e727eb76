package controlplane

import (
	"context"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	cachertesting "k8s.io/apiserver/pkg/storage/cacher/testing"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestWatchersOfPodsAndNodesBufferABurst(t *testing.T) {
	listNothing := func(_ context.Context, _ string, _ storage.ListOptions, list runtime.Object) error {
		list.(*core.PodList).ResourceVersion = "1"
		return nil
	}
	for name, want := range map[string]int{"pods": 100, "nodes": 100, "configmaps": 10} {
		watchCache := testutil.Must(cacher.NewCacherFromConfig(cacher.Config{
			Storage: &cachertesting.MockStorage{GetListFn: listNothing}, Versioner: storage.APIObjectVersioner{},
			Codec:         legacyscheme.Codecs.LegacyCodec(legacyscheme.Scheme.PrioritizedVersionsForGroup("")...),
			GroupResource: core.Resource(name), ResourcePrefix: "/objects/", EventsHistoryWindow: cacher.DefaultEventFreshDuration,
			NewFunc: func() runtime.Object { return &core.Pod{} }, NewListFunc: func() runtime.Object { return &core.PodList{} },
		}))(t)
		t.Cleanup(watchCache.Stop)
		prepareForBursts(watchCache, core.Resource(name))
		testutil.NoError(t, watchCache.Wait(t.Context()))
		watcher := testutil.Must(watchCache.Watch(t.Context(), "/objects/", storage.ListOptions{ResourceVersion: "0", Predicate: storage.Everything, Recursive: true}))(t)
		t.Cleanup(watcher.Stop)
		if got := cap(watcher.ResultChan()); got != want {
			t.Errorf("a watcher of %s buffers %d events, want %d", name, got, want)
		}
	}
}
