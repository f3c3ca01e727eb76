package crd

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// discoveryInterval is how often an informer asks for a kind that is not
// served. client-go counts a watch that ends within a second as a failure.
const discoveryInterval = 2 * time.Second

// ListServed gives an empty list for a kind whose definition the cluster lacks.
func (r *Resource[T, L]) ListServed(ctx context.Context, options metav1.ListOptions) (L, error) {
	list, err := r.List(ctx, options)
	if r.isAbsent(ctx, err) {
		return r.emptyList.DeepCopyObject().(L), nil
	}
	return list, err
}

// watchServed returns a short, empty watch for a kind that is not served. The next watch has
// no resourceVersion, as the list had none, so it begins with the objects that exist by then.
func (r *Resource[T, L]) watchServed(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := r.Watch(ctx, options)
	if options.ResourceVersion == "" && r.isAbsent(ctx, err) {
		idle := watch.NewRaceFreeFake()
		time.AfterFunc(discoveryInterval, idle.Stop)
		return idle, nil
	}
	return events, err
}

// isAbsent also checks after a Forbidden error, because the server authorizes a request before it looks for the kind.
func (r *Resource[T, L]) isAbsent(ctx context.Context, err error) bool {
	if apierrors.IsForbidden(err) {
		err = r.GetClient().Get().Do(ctx).Error()
	}
	return apierrors.IsNotFound(err)
}
