package shard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

const namespace = "shards"

// fakeCluster is a store of Leases with an API server's version checks, and the replicas that use it. Its time is synctest's.
type fakeCluster struct {
	*testing.T
	tracker clienttesting.ObjectTracker

	mu       sync.Mutex
	version  int
	replicas []*replica
}

type replica struct {
	group *Group
	share atomic.Pointer[Share]
	// cut keeps requests from the store, deaf loses the answers to updates, and behind holds the caches back.
	cut, deaf, behind atomic.Bool
	memberships       atomic.Int32
	stop              func()
}

func inFakeCluster(t *testing.T, test func(*fakeCluster)) {
	// client-go's error handlers keep the real time of their last call, and sleep until then.
	now := time.Now().Add(time.Hour)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(now))
		test(&fakeCluster{T: t, tracker: fake.NewSimpleClientset().Tracker()})
	})
}

func (w *fakeCluster) answer(action clienttesting.Action) (bool, runtime.Object, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	check := func(name, version string) error {
		stored, err := w.tracker.Get(action.GetResource(), namespace, name)
		if err == nil && stored.(*coordinationv1.Lease).ResourceVersion != version {
			return apierrors.NewConflict(action.GetResource().GroupResource(), name, errors.New("outdated"))
		}
		return err
	}
	var err error
	w.version++
	switch action := action.(type) {
	case clienttesting.CreateActionImpl:
		lease := action.Object.(*coordinationv1.Lease)
		lease.Namespace, lease.ResourceVersion, lease.CreationTimestamp = namespace, strconv.Itoa(w.version), metav1.Now().Rfc3339Copy()
	case clienttesting.UpdateActionImpl:
		lease := action.Object.(*coordinationv1.Lease)
		err, lease.ResourceVersion = check(lease.Name, lease.ResourceVersion), strconv.Itoa(w.version)
	case clienttesting.DeleteActionImpl:
		if wanted := action.DeleteOptions.Preconditions; wanted != nil {
			err = check(action.Name, *wanted.ResourceVersion)
		}
	}
	if err != nil {
		return true, nil, err
	}
	return clienttesting.ObjectReaction(w.tracker)(action)
}

func (w *fakeCluster) client(r *replica) *fake.Clientset {
	client := &fake.Clientset{}
	client.AddReactor("*", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if r.cut.Load() {
			return true, nil, syscall.ECONNREFUSED
		}
		_, object, err := w.answer(action)
		if r.deaf.Load() && action.GetVerb() == "update" {
			return true, nil, syscall.ECONNRESET
		}
		return true, object, err
	})
	client.AddWatchReactor("leases", func(action clienttesting.Action) (bool, watch.Interface, error) {
		watcher, err := w.tracker.Watch(action.GetResource(), namespace)
		return true, watcher, err
	})
	return client
}

// start runs a replica as the simulator does.
func (w *fakeCluster) start() *replica {
	r := &replica{}
	r.group = NewGroup(w.client(r), Settings{Group: "g", Namespace: namespace}, slog.New(slog.DiscardHandler))
	r.share.Store(NewShare())
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			r.memberships.Add(1)
			err := r.group.Serve(ctx, r.share.Load(), func(context.Context) error {
				if r.behind.Load() {
					return errors.New("behind")
				}
				return nil
			})
			if err != nil && !errors.Is(err, ErrLeaseLost) {
				w.Errorf("Serve: %v", err)
			}
			r.share.Store(NewShare())
		}
		_ = r.group.Leave(context.Background()) // It fails for a replica that is cut off.
	})
	r.stop = func() {
		cancel()
		running.Wait()
	}
	w.Cleanup(r.stop)
	w.replicas = append(w.replicas, r)
	return r
}

// writable are the slots for which a replica could write now.
func (r *replica) writable() slots {
	share := r.share.Load()
	share.mu.Lock()
	defer share.mu.Unlock()
	if r.group.timeLeft() <= 0 {
		return slots{}
	}
	return share.held
}

// pass lets time go by, and fails if a slot ever has two owners. It returns the slots that then have one.
func (w *fakeCluster) pass(span time.Duration) (owned slots) {
	w.Helper()
	for end := time.Now().Add(span); time.Now().Before(end); {
		time.Sleep(100 * time.Millisecond)
		synctest.Wait()
		owned = slots{}
		for _, r := range w.replicas {
			own := r.writable()
			if twice := owned.within(own); !twice.empty() {
				w.Fatalf("the slots %s have two owners", twice)
			}
			owned = owned.with(own)
		}
	}
	return owned
}

// expect fails unless after span the given replicas share everything evenly. It returns their leader.
func (w *fakeCluster) expect(span time.Duration, replicas ...*replica) (leader *replica) {
	w.Helper()
	owned := w.pass(span)
	for i, r := range replicas {
		status := r.share.Load().Status()
		if extra := r.writable().count() - nodeSlots/len(replicas); extra < 0 || extra > 1 || !status.Ready || status.Replicas != len(replicas) {
			w.Fatalf("replica %d of %d has %d slots and the status %+v", i, len(replicas), r.writable().count(), status)
		}
		if status.Leader {
			leader = r
		}
	}
	if owned.count() != nodeSlots || leader == nil {
		w.Fatalf("%d slots have an owner, and the leader is %v", owned.count(), leader)
	}
	return leader
}

func nodeIn(set slots) string {
	for i := 0; ; i++ {
		if name := fmt.Sprint("node-", i); set.hasNode(name) {
			return name
		}
	}
}
