package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// Wait returns the verdict once it is Ready or Failed, or else at the timeout. It checks at least once. An error means that
// there is no verdict. progress counts pods, so that it also advances within one large workload.
func Wait(ctx context.Context, client Client, scope Scope, timeout time.Duration, progress func(done, total int)) (Verdict, error) {
	deadline := time.Now().Add(timeout)
	return await(ctx, client, scope, deadline, func(caches []*watchCache, empty Objects) (*Objects, error) {
		return follow(ctx, caches, empty, deadline, progress)
	})
}

// WaitDuring is Wait with the end of passTime as its timeout. It calls passTime only if the first verdict is Stuck,
// and ends that call's context as soon as the verdict is final.
func WaitDuring(ctx context.Context, client Client, scope Scope, passTime func(context.Context) error, progress func(done, total int)) (Verdict, error) {
	never := time.Now().Add(math.MaxInt64)
	errTimeUp := errors.New("the time has passed")
	verdict, err := await(ctx, client, scope, never, func(caches []*watchCache, empty Objects) (*Objects, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		var passing sync.WaitGroup
		defer passing.Wait()
		defer cancel(nil)
		passing.Go(func() { cancel(cmp.Or(passTime(ctx), errTimeUp)) })
		return follow(ctx, caches, empty, never, progress)
	})
	if errors.Is(err, errTimeUp) {
		// The watches may not have delivered the last changes yet.
		return Wait(ctx, client, scope, 0, progress)
	}
	return verdict, err
}

// await judges the objects. If they are Stuck before the deadline, it judges those that followCaches returns.
func await(ctx context.Context, client Client, scope Scope, deadline time.Time, followCaches func([]*watchCache, Objects) (*Objects, error)) (Verdict, error) {
	if err := scope.check(ctx, client.Typed); err != nil {
		return Verdict{}, err
	}
	objects := &Objects{Scope: scope}
	sources, err := objects.verdictSources(ctx, client)
	if err != nil {
		return Verdict{}, err
	}
	lists, err := objects.read(ctx, sources, trim)
	if err != nil {
		return Verdict{}, err
	}
	if newSurvey(objects).state() == Stuck && time.Now().Before(deadline) {
		var caches []*watchCache
		for index, list := range lists {
			if list != nil {
				caches = append(caches, newWatchCache(sources[index], list))
			}
		}
		if objects, err = followCaches(caches, Objects{Scope: scope, Hidden: objects.Hidden, ScalePaths: objects.ScalePaths, fleetsServed: objects.fleetsServed, goals: objects.goals}); err != nil {
			return Verdict{}, err
		}
	}
	if newSurvey(objects).state() != Ready {
		if _, err := objects.read(ctx, diagnosisSources(client.Typed, scope.Namespace), trim); err != nil {
			return Verdict{}, err
		}
	}
	return Judge(objects), nil
}

// follow watches until the state is final or the deadline passes, and returns empty with the caches' objects added.
func follow(ctx context.Context, caches []*watchCache, empty Objects, deadline time.Time, progress func(done, total int)) (*Objects, error) {
	// Reflectors would log the errors that lastError reports.
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	changed := make(chan struct{}, 1)
	changed <- struct{}{}
	for _, m := range caches {
		running.Go(func() { m.run(ctx, changed) })
	}
	timeUp := time.After(time.Until(deadline))
	for last := false; ; {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-timeUp:
			last = true
		case <-changed:
		}
		began, objects := time.Now(), empty
		var lastError error
		for _, m := range caches {
			if err := m.lastError(); apierrors.IsForbidden(err) || err != nil && last {
				return nil, err
			} else if err != nil {
				lastError = err
			}
			for _, object := range m.List() {
				m.source.store(&objects, object.(runtime.Object))
			}
		}
		s := newSurvey(&objects)
		progress(s.pods())
		if last || lastError == nil && s.state() != Stuck {
			return &objects, nil
		}
		// Batch changes, so that checking takes at most a fifth of a core.
		time.Sleep(min(max(4*time.Since(began), 10*time.Millisecond), time.Second, time.Until(deadline)))
	}
}

// watchCache is a copy of one resource that a watch keeps up to date.
type watchCache struct {
	cache.Store
	source  source
	changed chan<- struct{}
	// first is the list that the store began with, until the reflector has taken it.
	first *metainternalversion.List
	// lastErr holds the error of the latest request, if it had one.
	lastErr atomic.Pointer[error]
}

func newWatchCache(source source, first *metainternalversion.List) *watchCache {
	m := &watchCache{Store: cache.NewStore(cache.MetaNamespaceKeyFunc), source: source, first: first}
	for _, object := range first.Items {
		_ = m.Store.Add(object) // Only an object with no metadata is refused.
	}
	return m
}

func (m *watchCache) run(ctx context.Context, changed chan<- struct{}) {
	m.changed = changed
	requests := &cache.ListWatch{ListWithContextFunc: m.list, WatchFuncWithContext: m.watch}
	quiet := logr.Discard()
	cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(requests, m), nil, m, cache.ReflectorOptions{Logger: &quiet}).RunWithContext(ctx)
}

// IsWatchListSemanticsUnSupported makes the reflector continue from the first list, and not stream a second.
func (*watchCache) IsWatchListSemanticsUnSupported() bool { return true }

func (m *watchCache) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	if first := m.first; first != nil {
		m.first = nil
		return first, nil
	}
	list, err := m.source.list(ctx, trim)
	if err != nil {
		m.report(err)
		return nil, err
	}
	return list, nil
}

func (m *watchCache) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := m.source.watch(ctx, options)
	switch {
	case err == nil, m.source.optional && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)):
		// After an error the reflector relists periodically, which is enough for optional resources.
		m.report(nil)
	default:
		m.report(fmt.Errorf("watch %s: %w", m.source.resource, err))
	}
	return events, err
}

func (m *watchCache) report(err error) {
	m.lastErr.Store(&err)
	m.notify()
}

// lastError is not nil while the copy cannot be kept up to date.
func (m *watchCache) lastError() error {
	if err := m.lastErr.Load(); err != nil {
		return *err
	}
	return nil
}

func (m *watchCache) notify() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

func (m *watchCache) Add(object any) error { return m.Update(object) }

func (m *watchCache) Update(object any) error {
	defer m.notify()
	trim(object.(runtime.Object))
	return m.Store.Update(object)
}

func (m *watchCache) Delete(object any) error {
	defer m.notify()
	return m.Store.Delete(object)
}

func (m *watchCache) Replace(objects []any, version string) error {
	defer m.notify()
	return m.Store.Replace(objects, version)
}

// trim drops the fields of pods, nodes and Services that Judge does not read, to save memory.
func trim(object runtime.Object) {
	dropManagedFields(object)
	isNoFault := func(key, _ string) bool { return !fault.OwnsAnnotation(key) }
	switch object := object.(type) {
	case *corev1.Node:
		maps.DeleteFunc(object.Annotations, isNoFault)
		object.Status = corev1.NodeStatus{Conditions: object.Status.Conditions}
	case *corev1.Service:
		object.Annotations, object.Spec = nil, corev1.ServiceSpec{Selector: object.Spec.Selector}
	case *corev1.Pod:
		spec := corev1.PodSpec{NodeName: object.Spec.NodeName, ReadinessGates: object.Spec.ReadinessGates}
		if spec.NodeName == "" {
			spec.SchedulerName, spec.SchedulingGates, spec.Volumes = object.Spec.SchedulerName, object.Spec.SchedulingGates, object.Spec.Volumes
		}
		object.Spec = spec
		maps.DeleteFunc(object.Annotations, isNoFault)
		if kubestatus.PodInSandbox(object) {
			return // Its labels and container ids tie it to an APIService.
		}
		if isWorkload(metav1.GetControllerOfNoCopy(object)) {
			object.Labels = nil
		}
		if phase := object.Status.Phase; phase == corev1.PodSucceeded || phase == corev1.PodRunning && kubestatus.PodReady(object) {
			object.Status = corev1.PodStatus{Phase: phase, Conditions: []corev1.PodCondition{kubestatus.PodCondition(object, corev1.PodReady)}}
		}
	}
}
