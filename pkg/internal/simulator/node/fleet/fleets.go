package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// While its nodes change, a fleet pauses between counts, for longer if
// it has more nodes. Counting on every event would take quadratic time.
const (
	countPause        = 50 * time.Millisecond
	countPausePerNode = 50 * time.Microsecond
)

// lateBindingTime is how long a deleted fleet's plan outlasts its nodes, as a scheduler may still bind pods to them.
const lateBindingTime = time.Minute

func (c *Controller) syncFleet(ctx context.Context, key workloop.Key) (time.Duration, error) {
	fleet, err := c.fleets.Get(key)
	if err != nil {
		return 0, err
	}
	if pause := c.pauseLeft(key.Name, revisionOf(fleet)); pause > 0 {
		return pause, nil
	}
	nodes, err := c.nodeIndex.ByTypedIndex(byFleet, key.Name)
	if err != nil {
		return 0, err
	}
	if fleet == nil && len(nodes) == 0 {
		return c.forget(key.Name), nil
	}
	plan, err := c.replan(ctx, key.Name, fleet, nodes)
	if err != nil {
		return 0, err
	}
	waits := c.beginCount(key.Name, len(nodes))
	nodes = plan.own(nodes)
	if fleet == nil || plan.deleting && len(nodes) > 0 {
		return 0, nil
	}
	if plan.deleting {
		return 0, c.removeFinalizers(ctx, fleet)
	}
	progress := plan.nextRollout(nodes)
	c.setRollout(key.Name, plan, progress)
	changed := *fleet
	changed.Status = wantedStatus(fleet, plan, progress, nodes, waits)
	if !equality.Semantic.DeepEqual(changed.Status, fleet.Status) {
		if _, err := c.fleets.Update(ctx, &changed, c.fleetClient.UpdateStatus); err != nil {
			return 0, fmt.Errorf("write status: %w", err)
		}
	}
	return 0, nil
}

// forget drops the state of a fleet that is gone with all its nodes, or returns how long that has to wait.
func (c *Controller) forget(name string) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.states[name]
	if known == nil {
		return 0
	}
	if known.emptySince.IsZero() {
		known = newState(&plan{}, rollout{})
		known.emptySince, c.states[name] = time.Now(), known
	}
	left := lateBindingTime - time.Since(known.emptySince)
	if left <= 0 {
		delete(c.states, name)
	}
	return left
}

func newState(plan *plan, progress rollout) *state {
	return &state{plan: plan, rollout: progress, blockers: map[int]string{}, drains: map[int]string{}}
}

// setRollout queues the nodes that a rolling update now adds, replaces or no longer needs.
func (c *Controller) setRollout(name string, plan *plan, next rollout) {
	c.mu.Lock()
	previous := c.states[name].rollout
	c.states[name].rollout = next
	c.mu.Unlock()
	for extra := min(previous.surge, next.surge); extra < max(previous.surge, next.surge); extra++ {
		c.nodeLoop.Add(workloop.Key{Name: nodeName(name, plan.template.replicas+extra)})
	}
	for uid, node := range next.replacing {
		if previous.replacing[uid] == "" {
			c.nodeLoop.Add(workloop.Key{Name: node})
		}
	}
}

// pauseLeft is zero for a fleet that has changed.
func (c *Controller) pauseLeft(name string, current revision) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := c.states[name]; state != nil && state.plan.revision == current {
		return time.Until(state.nextCount)
	}
	return 0
}

// beginCount starts the next pause, and returns what the fleet's first blocked node and its first drain wait for.
func (c *Controller) beginCount(name string, nodes int) waits {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.states[name]
	state.nextCount = time.Now().Add(countPause + time.Duration(nodes)*countPausePerNode)
	first := func(byIndex map[int]string) string {
		if len(byIndex) == 0 {
			return ""
		}
		return byIndex[slices.Min(slices.Collect(maps.Keys(byIndex)))]
	}
	return waits{blocker: first(state.blockers), drain: first(state.drains)}
}

// replan returns the plan for a name. If that is new, it queues every node concerned.
func (c *Controller) replan(ctx context.Context, name string, fleet *v1alpha1.NodeFleet, nodes []*corev1.Node) (*plan, error) {
	current := revisionOf(fleet)
	var deletedFleets []types.UID
	for _, node := range nodes {
		if uid := ownerOf(node).UID; uid != current.uid && !slices.Contains(deletedFleets, uid) {
			deletedFleets = append(deletedFleets, uid)
		}
	}
	if old := c.planOf(name); old != nil && old.revision == current &&
		!slices.ContainsFunc(deletedFleets, func(uid types.UID) bool { return !slices.Contains(old.deletedFleets, uid) }) {
		return old, nil
	}
	if len(deletedFleets) > 0 {
		// Ask the server, so that a stale cache does not get a fleet's nodes deleted.
		live, err := c.fleetClient.Get(ctx, name, metav1.GetOptions{})
		if err == nil && live.UID != current.uid {
			return nil, workloop.ErrStale
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	next, err := c.newPlan(ctx, fleet)
	if err != nil {
		return nil, err
	}
	next.deletedFleets = deletedFleets
	// Without its rollout, the plan would take the extra nodes of a rolling update for surplus ones.
	progress := next.nextRollout(next.own(nodes))
	c.mu.Lock()
	c.states[name] = newState(&next, progress)
	c.mu.Unlock()

	// List again: a node that arrived in the meantime may have been synced with the old plan.
	names, err := c.nodeIndex.IndexKeys(byFleet, name)
	if next.template != nil {
		for index := range next.template.replicas + progress.surge {
			c.nodeLoop.Add(workloop.Key{Name: nodeName(name, index)})
		}
	}
	for _, node := range names {
		c.nodeLoop.Add(workloop.Key{Name: node})
	}
	// A stop may have come between the deletion of a node and that of its pods.
	for _, node := range c.drainer.NodesWithPods() {
		if owner, _ := splitName(node); owner == name {
			c.nodeLoop.Add(workloop.Key{Name: node})
		}
	}
	return &next, err
}

// removeFinalizers completes a foreground or orphaning deletion. The garbage collector
// would too, but it may be disabled, and takes half a minute to discover a new kind.
func (c *Controller) removeFinalizers(ctx context.Context, fleet *v1alpha1.NodeFleet) error {
	changed := fleet.DeepCopy()
	changed.Finalizers = slices.DeleteFunc(changed.Finalizers, func(finalizer string) bool {
		return finalizer == metav1.FinalizerOrphanDependents || finalizer == metav1.FinalizerDeleteDependents
	})
	if len(changed.Finalizers) == len(fleet.Finalizers) {
		return nil
	}
	// The cache may lack a node that was only just made.
	live, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.FleetLabel})
	if err != nil {
		return err
	}
	for i := range live.Items {
		if owner := ownerOf(&live.Items[i]); owner != nil && owner.UID == fleet.UID {
			return workloop.ErrStale
		}
	}
	_, err = c.fleets.Update(ctx, changed, c.fleetClient.Update)
	return err
}
