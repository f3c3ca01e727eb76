package historykeeper

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/go-logr/logr"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
)

// Watch feeds the history until ctx ends, through any failure of the API server. Call it once.
// It uses reflectors and no informers, so it keeps no copy of any object.
func (k *Keeper) Watch(ctx context.Context, client kubernetes.Interface) {
	// Errors would only repeat what the cluster's components log.
	ctx = klog.NewContext(ctx, logr.Discard())
	var listing history.Listing
	first := &firstLists{taken: make(chan struct{})}
	nodes := &feed[*corev1.Node]{
		keeper: k, first: first, firstList: &listing.Nodes,
		changed: (*history.Recorder).Node, deleted: (*history.Recorder).NodeDeleted, listed: (*history.Recorder).Nodes,
	}
	pods := &feed[*corev1.Pod]{
		keeper: k, first: first, firstList: &listing.Pods,
		changed: (*history.Recorder).Pod, deleted: (*history.Recorder).PodDeleted, listed: (*history.Recorder).Pods,
	}
	jobs := &feed[*batchv1.Job]{
		keeper: k, first: first, firstList: &listing.Jobs,
		changed: (*history.Recorder).Job, deleted: (*history.Recorder).JobDeleted, listed: (*history.Recorder).Jobs,
	}
	autoscalers := &feed[*autoscalingv1.HorizontalPodAutoscaler]{
		keeper: k, first: first, firstList: &listing.Autoscalers,
		changed: (*history.Recorder).Autoscaler, deleted: (*history.Recorder).AutoscalerDeleted, listed: (*history.Recorder).Autoscalers,
	}
	watches := []func(){
		func() { follow(ctx, client, client.CoreV1().Nodes(), &corev1.Node{}, nodes) },
		func() { follow(ctx, client, client.CoreV1().Pods(metav1.NamespaceAll), &corev1.Pod{}, pods) },
		func() { follow(ctx, client, client.BatchV1().Jobs(metav1.NamespaceAll), &batchv1.Job{}, jobs) },
		func() {
			all := client.AutoscalingV1().HorizontalPodAutoscalers(metav1.NamespaceAll)
			follow(ctx, client, all, &autoscalingv1.HorizontalPodAutoscaler{}, autoscalers)
		},
	}
	first.arrived = make(chan struct{}, len(watches))
	first.stopped = ctx.Done()
	var running sync.WaitGroup
	defer running.Wait()
	for _, run := range watches {
		running.Go(run)
	}
	for range watches {
		select {
		case <-first.arrived:
		case <-ctx.Done():
			return
		}
	}
	// Nothing reads the recorder before started is closed, so this is applied at once.
	k.change(func(recorder *history.Recorder, now time.Time) {
		recorder.Start(k.booted, now, listing)
		close(k.started)
	})
	listing = history.Listing{}
	close(first.taken)
}

// firstLists holds each watch back until the recorder has started, for which it needs the lists of all.
type firstLists struct {
	arrived, taken chan struct{}
	stopped        <-chan struct{}
}

// feed is a reflector's store that passes each change on to the recorder.
type feed[Object runtime.Object] struct {
	keeper *Keeper
	first  *firstLists
	// firstList receives the first list, and is nil afterwards.
	firstList        *[]Object
	changed, deleted func(*history.Recorder, time.Time, Object)
	listed           func(*history.Recorder, time.Time, []Object)
}

func (f *feed[Object]) Add(item any) error { return f.Update(item) }

func (f *feed[Object]) Update(item any) error {
	f.keeper.change(func(recorder *history.Recorder, now time.Time) { f.changed(recorder, now, item.(Object)) })
	return nil
}

func (f *feed[Object]) Delete(item any) error {
	f.keeper.change(func(recorder *history.Recorder, now time.Time) { f.deleted(recorder, now, item.(Object)) })
	return nil
}

func (f *feed[Object]) Replace(items []any, _ string) error {
	objects := make([]Object, len(items))
	for index, item := range items {
		objects[index] = item.(Object)
	}
	if f.firstList == nil {
		f.keeper.change(func(recorder *history.Recorder, now time.Time) { f.listed(recorder, now, objects) })
		return nil
	}
	*f.firstList, f.firstList = objects, nil
	f.first.arrived <- struct{}{}
	select {
	case <-f.first.taken:
		return nil
	case <-f.first.stopped:
		return context.Canceled
	}
}

func (*feed[Object]) Resync() error { return nil }

// Bookmark is called about once a minute, which gets the node-hours of an idle cluster saved without a timer.
func (f *feed[Object]) Bookmark(string) error {
	if f.firstList == nil {
		f.keeper.change((*history.Recorder).Advance)
	}
	return nil
}

type resource[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// follow runs a reflector until ctx ends. A resource that the API server does not serve has no objects.
func follow[Object, List runtime.Object](ctx context.Context, client kubernetes.Interface, from resource[List], example Object, to *feed[Object]) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	source := &cache.ListWatch{
		WatchFuncWithContext: from.Watch,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := from.List(ctx, options)
			if apierrors.IsNotFound(err) {
				_ = to.Replace(nil, "") // It fails only when ctx has ended.
				stop()
			}
			return list, err
		},
	}
	cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(source, client), example, to, cache.ReflectorOptions{
		// The default of up to a minute would make the history late after a restart of the API server.
		Backoff: &wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Cap: time.Second, Steps: math.MaxInt32},
	}).RunWithContext(ctx)
}
