package workloop

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// patience is how long a Cache waits for the event of a change that it knows of.
const patience = 5 * time.Second

// ErrBehind says that the server has a newer state than the one at hand. A
// SyncFunc returns it to wait for the event that brings that state.
var ErrBehind = errors.New("the cache is behind the server")

// Object is a pointer to an API object.
type Object interface {
	comparable
	metav1.Object
}

// Cache reads objects from an informer's store and remembers which of their
// versions are outdated, so that no write is made twice or bound to conflict.
// The objects are shared and must not be changed. Get, Update and Delete are for
// the sync of the object's own key, which every event for it must trigger.
type Cache[T Object] struct {
	store cache.Store

	mu       sync.Mutex
	outdated map[Key]outdated
}

type outdated struct {
	versions []string
	since    time.Time
}

// NewCache returns a Cache over an informer's store.
func NewCache[T Object](store cache.Store) *Cache[T] {
	return &Cache[T]{store: store, outdated: map[Key]outdated{}}
}

// Peek returns the stored object, outdated or not, or nil.
func (c *Cache[T]) Peek(key Key) T {
	item, _, _ := c.store.GetByKey(key.String()) // An informer's store never fails.
	object, _ := item.(T)
	return object
}

// Get returns the stored object, or nil if there is none, or nil and ErrBehind if it is outdated.
func (c *Cache[T]) Get(key Key) (T, error) {
	var none T
	object := c.Peek(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.outdated[key]
	if object == none || !slices.Contains(known.versions, object.GetResourceVersion()) {
		delete(c.outdated, key)
	} else if time.Since(known.since) < patience {
		return none, ErrBehind
	}
	return object, nil
}

// Update writes a changed copy of an object with put, a client's Update or
// UpdateStatus. It returns ErrBehind if someone else changed the object first.
func (c *Cache[T]) Update(ctx context.Context, object T, put func(context.Context, T, metav1.UpdateOptions) (T, error)) (T, error) {
	written, err := put(ctx, object, metav1.UpdateOptions{})
	if err == nil && written.GetResourceVersion() == object.GetResourceVersion() {
		return written, nil // The server saw no change, so no event follows.
	}
	return written, c.afterWrite(object, err)
}

// Delete removes an object at once with remove, a client's Delete. It spares a
// later object of the same name, and returns ErrBehind if the object is gone.
func (c *Cache[T]) Delete(ctx context.Context, object T, remove func(context.Context, string, metav1.DeleteOptions) error) error {
	return c.afterWrite(object, remove(ctx, object.GetName(), metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(object.GetUID())),
	}))
}

func (c *Cache[T]) afterWrite(object T, err error) error {
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return err
	}
	key, version := cache.MetaObjectToName(object), object.GetResourceVersion()
	c.mu.Lock()
	defer c.mu.Unlock()
	versions := c.outdated[key].versions
	if slices.Contains(versions, version) {
		return err // No event came in time, so lag does not explain this refusal.
	}
	c.outdated[key] = outdated{versions: append(versions, version), since: time.Now()}
	if err != nil {
		return ErrBehind
	}
	return nil
}
