package crd

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// lookAgain is how often an informer asks for a kind that is not served. A watch
// that ends within a second would count as a failure.
const lookAgain = 2 * time.Second

// ListServed gives an empty list for a kind whose definition the cluster lacks.
func (r *Resource[T, L]) ListServed(ctx context.Context, options metav1.ListOptions) (L, error) {
	list, err := r.List(ctx, options)
	if r.isAbsent(ctx, err) {
		return r.emptyList.DeepCopyObject().(L), nil
	}
	return list, err
}

// watchServed stands in for a kind that is not served with a short watch in which nothing happens.
// The next one names no version, as the list had none, so it begins with the objects that exist by then.
func (r *Resource[T, L]) watchServed(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := r.Watch(ctx, options)
	if options.ResourceVersion == "" && r.isAbsent(ctx, err) {
		idle := watch.NewRaceFreeFake()
		time.AfterFunc(lookAgain, idle.Stop)
		return idle, nil
	}
	return events, err
}

// isAbsent also looks behind a refusal, as the server checks rights before it looks for the kind.
func (r *Resource[T, L]) isAbsent(ctx context.Context, err error) bool {
	if apierrors.IsForbidden(err) {
		err = r.GetClient().Get().Do(ctx).Error()
	}
	return apierrors.IsNotFound(err)
}
