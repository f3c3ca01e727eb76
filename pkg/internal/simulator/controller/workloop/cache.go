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

// staleTimeout is how long a Cache waits for the watch event of a change that it knows of.
const staleTimeout = 5 * time.Second

// ErrStale says that the server has a newer state than the cache. A
// SyncFunc returns it to wait for the watch event with that state.
var ErrStale = errors.New("the cache is behind the server")

// Object is a pointer to an API object.
type Object interface {
	comparable
	metav1.Object
}

// Cache reads objects from an informer's store and remembers which of their versions are outdated, so
// that no write is repeated or certain to conflict. The objects are shared and must not be changed. Call
// Get, Update and Delete only from the sync of the object's own key, and sync that key on every event.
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

// Get returns the stored object, or nil if there is none, or nil and ErrStale if it is outdated.
func (c *Cache[T]) Get(key Key) (T, error) {
	var none T
	object := c.Peek(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.outdated[key]
	if object == none || !slices.Contains(known.versions, object.GetResourceVersion()) {
		delete(c.outdated, key)
	} else if time.Since(known.since) < staleTimeout {
		return none, ErrStale
	}
	return object, nil
}

// Update writes a changed copy of an object with put, a client's Update or
// UpdateStatus. It returns ErrStale if someone else changed the object first.
func (c *Cache[T]) Update(ctx context.Context, object T, put func(context.Context, T, metav1.UpdateOptions) (T, error)) (T, error) {
	written, err := put(ctx, object, metav1.UpdateOptions{})
	if err == nil && written.GetResourceVersion() == object.GetResourceVersion() {
		return written, nil // The server saw no change, so no event follows.
	}
	return written, c.afterWrite(object, err)
}

// Delete removes an object immediately with remove, a client's Delete. It does not
// delete a newer object of the same name, and returns ErrStale if the object is gone.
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
		return ErrStale
	}
	return nil
}
