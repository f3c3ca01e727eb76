package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

// job is what a replay needs of an object that runs to completion. As an informer stores it, it is an object itself.
type job struct {
	metav1.ObjectMeta
	name, origin string
	owner        types.UID
	// endless is true if it is not meant to finish, and timed if its pods say when they will.
	endless, timed bool
	// running includes the back-off between two tries.
	running, finished, failed bool
	// deleted is true if it was seen to go before its end.
	deleted bool
}

// summarize reads the status of a Job, of a pod, or of a kind that follows the conventions of either.
func summarize(o *unstructured.Unstructured) *job {
	j := &job{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(), ResourceVersion: o.GetResourceVersion()},
		name:       o.GetKind() + " " + path.Join(o.GetNamespace(), o.GetName()),
	}
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		j.owner = owner.UID
	}
	for pod := range trace.PodsOf(o.Object) {
		runTime, set := trace.RunTime(pod)
		j.endless, j.timed = j.endless || runTime == trace.Forever, j.timed || set
	}
	status, _ := o.Object["status"].(map[string]any)
	// Volcano's Jobs and RayJobs have their phases in places of their own.
	volcano, _ := status["state"].(map[string]any)
	states := sets.New(fmt.Sprint(status["phase"]), fmt.Sprint(volcano["phase"]), fmt.Sprint(status["jobDeploymentStatus"]))
	conditions, _ := status["conditions"].([]any)
	for _, condition := range conditions {
		if condition, _ := condition.(map[string]any); condition["status"] == "True" {
			states.Insert(fmt.Sprint(condition["type"]))
		}
	}
	count := func(key string) int64 { value, _ := status[key].(int64); return value }
	j.failed = states.Has("Failed")
	j.finished = j.failed || states.HasAny("Complete", "Completed", "Succeeded", "Finished")
	j.running = !j.finished && (states.Has("Running") || count("ready") > 0 || count("failed") > 0 && count("active") == 0 && !states.Has("Suspended"))
	return j
}

// tracker follows the jobs of a replay.
type tracker struct {
	written map[types.UID]written

	mu         sync.Mutex
	unfinished map[types.UID]job
	// running has the jobs whose end may let others start, whoever has made them.
	running sets.Set[types.UID]
	// changed is true if an awaited job has finished since the last look.
	changed bool
	total   int
	failed  []string
	deleted []string
}

// follow returns once the tracker has seen each job that still exists. One that is gone counts as finished.
func (r *Replay) follow(ctx context.Context) (t *tracker, stop func(), err error) {
	t = &tracker{written: r.written, unfinished: map[types.UID]job{}, running: sets.New[types.UID]()}
	for _, object := range r.written {
		if !object.spawns {
			t.total++
		}
	}
	// Informers would log their errors.
	ctx, cancel := context.WithCancelCause(logr.NewContext(ctx, logr.Discard()))
	var informers sync.WaitGroup
	stop = func() {
		cancel(nil)
		informers.Wait()
	}
	// A JobSet or the like runs as long as its Jobs do.
	for resource := range r.watched.Clone().Insert(jobs) {
		informer := dynamicinformer.NewFilteredDynamicInformer(r.dynamic, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
		synced, err := t.attach(informer, resource, cancel)
		if err == nil {
			informers.Go(func() { informer.RunWithContext(ctx) })
			if !cache.WaitFor(ctx, "", synced) {
				err = context.Cause(ctx)
			}
		}
		if err != nil {
			stop()
			return nil, nil, err
		}
	}
	return t, stop, nil
}

// attach has fail called if the informer cannot make its first list.
func (t *tracker) attach(informer cache.SharedIndexInformer, resource schema.GroupVersionResource, fail func(error)) (cache.DoneChecker, error) {
	// These two fail only for an informer that has started.
	_ = informer.SetTransform(func(object any) (any, error) {
		if whole, is := object.(*unstructured.Unstructured); is {
			return summarize(whole), nil
		}
		return object, nil
	})
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if !informer.HasSynced() {
			fail(fmt.Errorf("watch %s: %w", resource.Resource, err))
		}
	})
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, initial bool) { t.observe(*object.(*job), initial) },
		UpdateFunc: func(before, object any) {
			if before, now := before.(*job), object.(*job); before.UID != now.UID {
				t.observe(job{ObjectMeta: before.ObjectMeta, finished: true}, false)
			}
			t.observe(*object.(*job), false)
		},
		DeleteFunc: func(object any) {
			stale, missed := object.(cache.DeletedFinalStateUnknown)
			if missed {
				object = stale.Obj
			}
			gone := *object.(*job)
			// One whose deletion was missed may have finished first.
			gone.running, gone.finished, gone.deleted = false, true, !missed && !gone.finished
			t.observe(gone, false)
		},
	})
	if err != nil {
		return nil, err
	}
	return registration.HasSyncedChecker(), nil
}

// observe awaits only jobs of the first list, or a CronJob would keep a replay from ever ending.
func (t *tracker) observe(j job, initial bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	own, isOwn := t.written[j.UID]
	owner, isOwned := t.written[j.owner]
	if t.running.Delete(j.UID); j.running && !j.endless && (isOwn || j.timed && (initial || !owner.spawns) || isOwned && !owner.spawns) {
		t.running.Insert(j.UID)
	}
	if initial && isOwn && j.endless {
		t.total--
	} else if initial && !j.endless && (isOwn || owner.spawns) {
		j.origin = cmp.Or(own.origin, owner.origin)
		if t.unfinished[j.UID] = j; !isOwn {
			t.total++
		}
	}
	if _, awaited := t.unfinished[j.UID]; awaited && j.finished {
		delete(t.unfinished, j.UID)
		if t.changed = true; j.failed {
			t.failed = append(t.failed, j.name)
		} else if j.deleted {
			t.deleted = append(t.deleted, j.name)
		}
	}
}

type trackerState struct {
	total, unfinished int
	failed, deleted   []string
	// busy is true if a job runs, or has finished since the last call.
	busy bool
}

func (t *tracker) state() trackerState {
	t.mu.Lock()
	defer t.mu.Unlock()
	busy := t.changed || len(t.running) > 0
	t.changed = false
	return trackerState{total: t.total, unfinished: len(t.unfinished), failed: slices.Clip(t.failed), deleted: slices.Clip(t.deleted), busy: busy}
}

func (t *tracker) snapshot() map[types.UID]job {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.unfinished)
}
