package stages

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// kindWorkers play the objects of one kind.
const kindWorkers = 8

// watcher feeds the Player of a kind other than Pod and Node, whose own controllers do that.
type watcher struct {
	stop    context.CancelFunc
	stopped <-chan struct{}
	running sync.WaitGroup
	syncAll func()
}

func kindKey(kind schema.GroupVersionKind) workloop.Key {
	return workloop.Key{Namespace: kind.GroupVersion().String(), Name: kind.Kind}
}

// syncKind watches a kind for as long as it has stages and is served.
func (c *Controller) syncKind(ctx context.Context, key workloop.Key) (time.Duration, error) {
	kind := schema.FromAPIVersionAndKind(key.Namespace, key.Name)
	if kind == stage.PodKind || kind == stage.NodeKind {
		return 0, nil
	}
	player := c.Player(kind)
	if w := c.watchers[kind]; w != nil {
		select {
		case <-w.stopped:
		default:
			if player.Active() {
				w.syncAll()
				return 0, nil
			}
		}
		w.stop()
		w.running.Wait()
		delete(c.watchers, kind)
		player.runs.Clear()
		c.sender.resources.forget(kind)
	}
	if !player.Active() {
		c.noteAbsence(kind, nil)
		return 0, nil
	}

	target, err := c.sender.resources.find(ctx, kind)
	switch {
	case errors.Is(err, errNotServed):
		c.noteAbsence(kind, err)
		return discoveryInterval, nil
	case err != nil:
		return 0, err
	case !target.watchable:
		c.noteAbsence(kind, fmt.Errorf("kind %s of %s cannot be watched; name another", kind.Kind, kind.GroupVersion()))
		return 0, nil
	}
	w, err := c.watch(ctx, player, target)
	if err != nil {
		return 0, fmt.Errorf("watch %s: %w", target.GroupResource(), err)
	}
	c.watchers[kind] = w
	c.noteAbsence(kind, nil)
	return 0, nil
}

func (c *Controller) watch(ctx context.Context, player *Player, target resource) (*watcher, error) {
	informer := dynamicinformer.NewFilteredDynamicInformer(c.objects, target.GroupVersionResource, metav1.NamespaceAll, 0, cache.Indexers{}, nil).Informer()
	objects := workloop.NewCache[*unstructured.Unstructured](informer.GetStore())
	loop := workloop.New(player.logger, kindWorkers, func(ctx context.Context, key workloop.Key) (time.Duration, error) {
		object := objects.Peek(key)
		if object == nil {
			player.Forget(key)
			return 0, nil
		}
		result, err := player.Play(ctx, object, Network{})
		return result.RequeueAfter, err
	})
	ctx, stop := context.WithCancel(ctx)
	w := &watcher{stop: stop, stopped: ctx.Done(), syncAll: func() { loop.AddAll(informer.GetStore()) }}
	err := errors.Join(
		workloop.OnEvent(informer, loop.Add),
		informer.SetTransform(func(item any) (any, error) {
			if object, ok := item.(metav1.Object); ok {
				object.SetManagedFields(nil)
			}
			return item, nil
		}),
		informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, reflector *cache.Reflector, err error) {
			if !apierrors.IsNotFound(err) {
				cache.DefaultWatchErrorHandler(ctx, reflector, err)
				return
			}
			// The CRD was deleted. The informer would back off for up to a minute, and be late if it is created again.
			stop()
			c.kindLoop.AddAfter(kindKey(player.kind), discoveryInterval)
		}),
	)
	w.running.Go(func() {
		if err == nil {
			informer.RunWithContext(ctx)
		}
	})
	w.running.Go(func() { loop.Run(ctx, informer.HasSyncedChecker()) })
	if err != nil {
		stop()
		return nil, err
	}
	return w, nil
}
