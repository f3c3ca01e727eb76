package readiness

import (
	"context"
	"fmt"
	"maps"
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

// Wait returns the verdict once it is Ready or Failed, or else at the timeout.
// However short that is, it looks once. An error means that there is no verdict.
// progress counts pods, which move also while one large workload is not done.
func Wait(ctx context.Context, client Client, scope Scope, timeout time.Duration, progress func(done, total int)) (Verdict, error) {
	deadline := time.Now().Add(timeout)
	if err := scope.check(ctx, client.Typed); err != nil {
		return Verdict{}, err
	}
	objects := &Objects{Scope: scope}
	custom, err := objects.customSources(ctx, client)
	if err != nil {
		return Verdict{}, err
	}
	sources := append(stateSources(client.Typed, scope.Namespace), custom...)
	lists, err := objects.read(ctx, sources, trim)
	if err != nil {
		return Verdict{}, err
	}
	if newSurvey(objects).state() == Stuck && time.Now().Before(deadline) {
		var mirrors []*mirror
		for index, list := range lists {
			if list != nil {
				mirrors = append(mirrors, newMirror(sources[index], list))
			}
		}
		if objects, err = follow(ctx, mirrors, Objects{Scope: scope, Hidden: objects.Hidden, ScalePaths: objects.ScalePaths}, deadline, progress); err != nil {
			return Verdict{}, err
		}
	}
	if newSurvey(objects).state() != Ready {
		if _, err := objects.read(ctx, evidenceSources(client.Typed, scope.Namespace), trim); err != nil {
			return Verdict{}, err
		}
	}
	return Judge(objects), nil
}

// follow adds the mirrors' objects to empty, as they are when the state is final or the time is up.
func follow(ctx context.Context, mirrors []*mirror, empty Objects, deadline time.Time, progress func(done, total int)) (*Objects, error) {
	// Reflectors would log what trouble() reports.
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	changed := make(chan struct{}, 1)
	changed <- struct{}{}
	for _, m := range mirrors {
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
		var trouble error
		for _, m := range mirrors {
			if err := m.trouble(); apierrors.IsForbidden(err) || err != nil && last {
				return nil, err
			} else if err != nil {
				trouble = err
			}
			for _, object := range m.List() {
				objects.add(object.(runtime.Object))
			}
		}
		s := newSurvey(&objects)
		progress(s.pods())
		if last || trouble == nil && s.state() != Stuck {
			return &objects, nil
		}
		// Changes gather meanwhile, so that surveys take at most a fifth of a core.
		time.Sleep(min(max(4*time.Since(began), 10*time.Millisecond), time.Second, time.Until(deadline)))
	}
}

// mirror is a copy of one resource that a watch keeps up to date.
type mirror struct {
	cache.Store
	source  source
	changed chan<- struct{}
	// first is the list that the store began with, until the reflector has taken it.
	first *metainternalversion.List
	// broken holds the error of the latest request, if it had one.
	broken atomic.Pointer[error]
}

func newMirror(source source, first *metainternalversion.List) *mirror {
	m := &mirror{Store: cache.NewStore(cache.MetaNamespaceKeyFunc), source: source, first: first}
	for _, object := range first.Items {
		_ = m.Store.Add(object) // Only an object with no metadata is refused.
	}
	return m
}

func (m *mirror) run(ctx context.Context, changed chan<- struct{}) {
	m.changed = changed
	requests := &cache.ListWatch{ListWithContextFunc: m.list, WatchFuncWithContext: m.watch}
	quiet := logr.Discard()
	cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(requests, m), nil, m, cache.ReflectorOptions{Logger: &quiet}).RunWithContext(ctx)
}

// IsWatchListSemanticsUnSupported has the reflector go on from the first list, and not stream a second.
func (*mirror) IsWatchListSemanticsUnSupported() bool { return true }

func (m *mirror) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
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

func (m *mirror) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := m.source.watch(ctx, options)
	switch {
	case err == nil, m.source.optional && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)):
		// After a refusal the reflector lists again now and then, which is enough for optional resources.
		m.report(nil)
	default:
		m.report(fmt.Errorf("watch %s: %w", m.source.resource, err))
	}
	return events, err
}

func (m *mirror) report(err error) {
	m.broken.Store(&err)
	m.notify()
}

// trouble is not nil while the copy cannot be kept up to date.
func (m *mirror) trouble() error {
	if err := m.broken.Load(); err != nil {
		return *err
	}
	return nil
}

func (m *mirror) notify() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

func (m *mirror) Add(object any) error { return m.Update(object) }

func (m *mirror) Update(object any) error {
	defer m.notify()
	trim(object.(runtime.Object))
	return m.Store.Update(object)
}

func (m *mirror) Delete(object any) error {
	defer m.notify()
	return m.Store.Delete(object)
}

func (m *mirror) Replace(objects []any, version string) error {
	defer m.notify()
	return m.Store.Replace(objects, version)
}

// trim keeps of the numerous kinds only what Judge reads.
func trim(object runtime.Object) {
	dropManagedFields(object)
	switch object := object.(type) {
	case *corev1.Node:
		maps.DeleteFunc(object.Annotations, func(key, _ string) bool { return !fault.OwnsAnnotation(key) })
		object.Status = corev1.NodeStatus{Conditions: object.Status.Conditions}
	case *corev1.Pod:
		spec := corev1.PodSpec{NodeName: object.Spec.NodeName, ReadinessGates: object.Spec.ReadinessGates}
		if spec.NodeName == "" {
			spec.SchedulerName, spec.SchedulingGates, spec.Volumes = object.Spec.SchedulerName, object.Spec.SchedulingGates, object.Spec.Volumes
		}
		object.Annotations, object.Spec = nil, spec
		if isWorkload(metav1.GetControllerOfNoCopy(object)) {
			object.Labels = nil
		}
		if phase := object.Status.Phase; phase == corev1.PodSucceeded || phase == corev1.PodRunning && kubestatus.PodReady(object) {
			object.Status = corev1.PodStatus{Phase: phase, Conditions: []corev1.PodCondition{kubestatus.PodCondition(object, corev1.PodReady)}}
		}
	}
}
