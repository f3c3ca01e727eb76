package runimage

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// How long the start of a cached image waits to hear whether its tag has moved.
// The first wait is longer, as a cache that other clusters have filled may be old.
const (
	firstCheckTimeout = 5 * time.Second
	checkTimeout      = 500 * time.Millisecond
)

// puller shares one fetch among the containers that start together.
type puller struct {
	store                           imagestore.Store
	firstCheckTimeout, checkTimeout time.Duration

	mu      sync.Mutex
	fetches map[fetchKey]*fetch
	// checked has the cached images for which this daemon has asked a registry.
	checked map[string]bool
}

type fetchKey struct {
	image     string
	localOnly bool
}

type fetch struct {
	// deadline is when containers stop waiting and take the cached image, unless moved is closed.
	deadline time.Time
	// moved is closed once the tag is known to stand for an image that is not in the cache.
	moved, done chan struct{}
	image       imagestore.Image
	err         error
}

func newPuller(store imagestore.Store) *puller {
	return &puller{store: store, firstCheckTimeout: firstCheckTimeout, checkTimeout: checkTimeout, fetches: map[fetchKey]*fetch{}, checked: map[string]bool{}}
}

// get always asks the local engines, since developers rebuild under the same tag. The policy decides about the registry.
func (p *puller) get(ctx context.Context, reference imagestore.Reference, policy corev1.PullPolicy) (imagestore.Image, error) {
	last, cached := p.store.Lookup(reference)
	current := p.join(ctx, reference, policy, cached)
	var late <-chan time.Time
	if cached {
		late = time.After(time.Until(current.deadline))
	}
	for {
		select {
		case <-ctx.Done():
			return imagestore.Image{}, context.Cause(ctx)
		case <-late:
			if !isClosed(current.moved) && !isClosed(current.done) {
				p.store.Warn(fmt.Sprintf("image %s is taken from the cache (%s) while its engine or registry is still being asked", reference.Image, last.ID()))
				return last, nil
			}
		case <-current.done:
			switch {
			case current.err == nil:
				return current.image, nil
			case errors.Is(current.err, imagestore.ErrNotLocal):
				return imagestore.Image{}, fmt.Errorf("container image %q %w; load it into docker or podman, or give it a SOURCE in --run-image", reference.Image, ErrNeverPull)
			case cached && policy != corev1.PullAlways && !isClosed(current.moved):
				p.store.Warn(fmt.Sprintf("%v; it is taken from the cache (%s)", current.err, last.ID()))
				return last, nil
			}
			return imagestore.Image{}, current.err
		}
	}
}

// join returns the fetch that is under way, or starts one. It goes on after ctx has ended, for the next container.
func (p *puller) join(ctx context.Context, reference imagestore.Reference, policy corev1.PullPolicy, cached bool) *fetch {
	p.mu.Lock()
	defer p.mu.Unlock()
	checked := p.checked[reference.Image]
	key := fetchKey{reference.Image, policy == corev1.PullNever || policy != corev1.PullAlways && cached && checked}
	if current := p.fetches[key]; current != nil {
		return current
	}
	timeout := p.firstCheckTimeout
	if checked || key.localOnly {
		timeout = p.checkTimeout
	}
	current := &fetch{deadline: time.Now().Add(timeout), moved: make(chan struct{}), done: make(chan struct{})}
	p.fetches[key] = current
	store := p.store
	store.LocalOnly, store.OnUnpack = key.localOnly, sync.OnceFunc(func() { close(current.moved) })
	go func() {
		defer close(current.done)
		current.image, current.err = store.Fetch(context.WithoutCancel(ctx), reference, false)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.fetches, key)
		if !key.localOnly && (current.err == nil || cached && !isClosed(current.moved)) {
			p.checked[reference.Image] = true
		}
	}()
	return current
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
