package simulator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

// Replica is a Simulator's status among the replicas that share the nodes.
type Replica struct {
	// Replicas is the size of the group, or zero while this one is not in it.
	Replicas int
	// Nodes is the number of nodes that this replica owns.
	Nodes int
	// Leader is true of the one that does the cluster-wide work.
	Leader bool
}

// runReplica rebuilds all controllers whenever the Lease is lost. Their state
// is then stale, and new informers do not inherit the backoff of the old ones.
func (s *Simulator) runReplica(ctx context.Context) error {
	defer func() {
		if err := s.group.Leave(context.WithoutCancel(ctx)); err != nil {
			s.options.Logger.Warn("The other replicas take over only when the Lease expires", "err", err)
		}
	}()
	for {
		err := s.runMembership(ctx)
		if !errors.Is(err, shard.ErrLeaseLost) {
			return err
		}
		s.options.Logger.Warn("The replica has stopped its work, and joins the group again", "err", err)
		// Informers that start while the server is down would back off too.
		if wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			return s.group.Leave(ctx) == nil, nil
		}) != nil {
			return nil
		}
	}
}

func (s *Simulator) runMembership(ctx context.Context) error {
	c, err := s.build(shard.NewShare())
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		c.run(ctx, s.install)
	}()
	// A replica that joined before it could work would take nodes from those that can.
	select {
	case <-ctx.Done():
	case <-c.nodes.FirstPass():
		if cache.WaitFor(ctx, "", c.podInformer.HasSyncedChecker()) {
			err = s.group.Serve(ctx, c.share, func(ctx context.Context) error { return c.catchUp(ctx, s.metadata) })
		}
	}
	s.controllers.Store(nil)
	stop()
	<-stopped
	return err
}

// catchUp returns once the allocators have recorded every address that the API showed at the call.
func (c *controllers) catchUp(ctx context.Context, client metadata.Interface) error {
	nodes, pods := corev1.SchemeGroupVersion.WithResource("nodes"), corev1.SchemeGroupVersion.WithResource("pods")
	if err := awaitLatest(ctx, client.Resource(nodes), "", c.nodeInformer.GetStore(), c.nodes.Recorded); err != nil {
		return fmt.Errorf("nodes: %w", err)
	}
	if err := awaitLatest(ctx, client.Resource(pods), "status.podIP!=", c.podInformer.GetStore(), c.pods.Recorded); err != nil {
		return fmt.Errorf("pods: %w", err)
	}
	return nil
}

// awaitLatest waits for the newest listed object, not for the list's own version, which a quiet watch does not reach.
func awaitLatest(ctx context.Context, client metadata.ResourceInterface, fields string, store cache.Store, recorded func(any) bool) error {
	const interval, timeout = 10 * time.Millisecond, time.Minute
	var latest string
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return client.List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{FieldSelector: fields}, func(item runtime.Object) error {
		if version := item.(metav1.Object).GetResourceVersion(); !reached(latest, version) {
			latest = version
		}
		return nil
	})
	if err != nil || latest == "" {
		return err
	}
	if err := wait.PollUntilContextTimeout(ctx, interval, timeout, true, func(context.Context) (bool, error) {
		return reached(store.LastStoreSyncResourceVersion(), latest), nil
	}); err != nil {
		return fmt.Errorf("the watch has not reached version %s: %w", latest, err)
	}
	// Event handlers run behind the store.
	keys := store.ListKeys()
	if err := wait.PollUntilContextTimeout(ctx, interval, timeout, true, func(context.Context) (bool, error) {
		keys = slices.DeleteFunc(keys, func(key string) bool {
			item, exists, _ := store.GetByKey(key) // An informer's store never fails.
			return !exists || recorded(item)
		})
		return len(keys) == 0, nil
	}); err != nil {
		return fmt.Errorf("the event handlers have not seen %d listed objects: %w", len(keys), err)
	}
	return nil
}

func reached(version, wanted string) bool {
	order, err := resourceversion.CompareResourceVersion(version, wanted)
	return err == nil && order >= 0
}
