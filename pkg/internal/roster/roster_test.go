package roster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	appslisters "k8s.io/client-go/listers/apps/v1"
	"k8s.io/client-go/tools/cache"
)

// source is what an informer lists and watches. It can lose a change, which a relist then shows.
type source struct {
	sets    map[cache.ObjectName]*appsv1.ReplicaSet
	version int
	watcher *watch.RaceFreeFakeWatcher
}

func (s *source) List(metav1.ListOptions) (runtime.Object, error) {
	list := &appsv1.ReplicaSetList{ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(s.version)}}
	for _, set := range s.sets {
		list.Items = append(list.Items, *set)
	}
	return list, nil
}

func (s *source) Watch(metav1.ListOptions) (watch.Interface, error) {
	s.watcher = watch.NewRaceFreeFake()
	return s.watcher, nil
}

func (*source) IsWatchListSemanticsUnSupported() bool { return true }

// change adds, modifies or deletes one of a few ReplicaSets.
func (s *source) change(random *rand.Rand) (watch.EventType, runtime.Object) {
	s.version++
	key := cache.NewObjectName(fmt.Sprint("space-", random.IntN(3)), fmt.Sprint("set-", random.IntN(4)))
	set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, ResourceVersion: strconv.Itoa(s.version)}}
	known := s.sets[key] != nil
	s.sets[key] = set
	switch {
	case !known:
		return watch.Added, set
	case random.IntN(3) == 0:
		return watch.Modified, set
	default:
		delete(s.sets, key)
		return watch.Deleted, set
	}
}

func newSource(random *rand.Rand) (*source, informers.SharedInformerFactory) {
	s := &source{sets: map[cache.ObjectName]*appsv1.ReplicaSet{}}
	for range 10 {
		s.change(random)
	}
	shared := informers.NewSharedInformerFactory(nil, 0)
	shared.InformerFor(&appsv1.ReplicaSet{}, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
		return cache.NewSharedIndexInformer(s, &appsv1.ReplicaSet{}, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	})
	return s, shared
}

func start(t *testing.T, shared informers.SharedInformerFactory) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	shared.StartWithContext(ctx)
	t.Cleanup(func() {
		stop()
		shared.Shutdown()
	})
	synctest.Wait()
}

func listed(t *testing.T, lister appslisters.ReplicaSetLister) []string {
	t.Helper()
	var found []string
	for space := range 3 {
		sets, err := lister.ReplicaSets(fmt.Sprint("space-", space)).List(labels.Everything())
		if err != nil {
			t.Error(err)
		}
		for _, set := range sets {
			found = append(found, fmt.Sprint(space, " ", set.Namespace, "/", set.Name, "@", set.ResourceVersion))
		}
	}
	slices.Sort(found)
	return found
}

func onEach(call func()) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { call() }, UpdateFunc: func(_, _ any) { call() }, DeleteFunc: func(any) { call() },
	}
}

func TestListsWhatUpstreamLists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		source, shared := newSource(random)
		ours := Factory(shared).Apps().V1().ReplicaSets()
		var heard []string
		if _, err := ours.Informer().AddEventHandler(onEach(func() { heard = listed(t, ours.Lister()) })); err != nil {
			t.Fatal(err)
		}
		start(t, shared)
		for step := range 500 {
			if step%50 == 49 {
				source.change(random)
				source.change(random)
				source.watcher.Error(&metav1.Status{Status: metav1.StatusFailure, Reason: metav1.StatusReasonExpired})
				time.Sleep(time.Minute)
			} else {
				source.watcher.Action(source.change(random))
			}
			synctest.Wait()
			want := listed(t, shared.Apps().V1().ReplicaSets().Lister())
			if !slices.Equal(heard, want) || len(want) != len(source.sets) {
				t.Fatalf("step %d: the handler found %q, want the %d of %q", step, heard, len(source.sets), want)
			}
		}
	})
}

// This also shows that a lister still asks the way that the roster answers.
func TestAnswersOnceItsHandlerHasCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(3, 4))
		source, shared := newSource(random)
		ours, upstream := Factory(shared).Apps().V1().ReplicaSets(), shared.Apps().V1().ReplicaSets().Lister()
		proceed := make(chan struct{})
		if _, err := ours.Informer().AddEventHandler(onEach(func() { <-proceed })); err != nil {
			t.Fatal(err)
		}
		start(t, shared)
		defer close(proceed)
		if got, want := listed(t, ours.Lister()), listed(t, upstream); !slices.Equal(got, want) || len(want) < 2 {
			t.Errorf("at the first of its objects, got %q, want %q", got, want)
		}
		for range source.sets {
			proceed <- struct{}{}
		}
		source.watcher.Action(source.change(random))
		synctest.Wait()
		want := listed(t, upstream)
		source.watcher.Action(source.change(random))
		synctest.Wait()
		if got := listed(t, ours.Lister()); !slices.Equal(got, want) {
			t.Errorf("one change behind, got %q, want %q", got, want)
		}
		if _, err := ours.Informer().AddEventHandler(onEach(func() {})); err == nil {
			t.Error("a second handler was accepted")
		}
	})
}
