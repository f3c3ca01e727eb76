package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

type action int

const (
	skip action = iota
	create
	update
	// keep leaves a node as it is until its turn in a rolling update.
	keep
	// retire drains a node before it deletes it, and remove does not.
	retire
	remove
	orphan
	// blocked means that a node that the fleet does not own has a name that it needs.
	blocked
)

// actionFor says what to do with the node at an index, which is nil if there is none.
func (p *plan) actionFor(node *corev1.Node, index int, progress rollout) action {
	owner := ownerOf(node)
	wanted := p.template != nil && index < p.template.replicas+progress.surge
	switch {
	case node == nil && wanted:
		return create
	case owner == nil && node != nil && uncordoned(node) != node:
		return orphan // The garbage collector has orphaned it during its drain.
	case owner == nil && wanted:
		return blocked
	case owner == nil:
		return skip
	case owner.UID == p.uid && p.orphaning:
		return orphan
	case node.DeletionTimestamp != nil:
		return skip
	case slices.Contains(p.deletedFleets, owner.UID):
		return remove
	case owner.UID != p.uid:
		return skip
	case p.deleting:
		return remove
	case p.template == nil:
		return skip // The spec is invalid.
	case p.retires(node, index, progress):
		return retire
	case p.template.needsReplacement(node, index):
		return keep
	}
	return update
}

// retires reports whether one of an accepted fleet's nodes is to be drained and deleted now.
func (p *plan) retires(node *corev1.Node, index int, progress rollout) bool {
	extra := index - p.template.replicas
	return extra >= progress.surge || extra >= 0 && !recordOf(node).Surge || progress.replacing[node.UID] != ""
}

func (c *Controller) syncNode(ctx context.Context, key workloop.Key) (time.Duration, error) {
	node, err := c.nodes.Get(key)
	fleet, index := splitName(key.Name)
	plan, progress := c.planAndRollout(fleet)
	if err != nil || plan == nil {
		return 0, err
	}
	var (
		blocker, draining string
		again             time.Duration
	)
	client, wanted := c.client.CoreV1().Nodes(), plan.actionFor(node, index, progress)
	if slices.Contains([]action{update, keep, retire, remove}, wanted) && !c.settings.Manages(&node.ObjectMeta) {
		wanted = skip
		blocker = fmt.Sprintf("node %s does not match the simulator's selectors, and is left alone: make it match, or delete it", key.Name)
	}
	if wanted != retire {
		c.drainer.Forget(key.Name)
	}
	if node == nil {
		// This comes before a create, so that the new node inherits no pod.
		if err = c.drainer.RemoveLeftovers(ctx, key.Name); err != nil {
			wanted = skip
		}
	}
	switch wanted {
	case create:
		if _, err = client.Create(ctx, plan.template.newNode(index), metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
			err = workloop.ErrStale
		}
	case update:
		err = c.updateNode(ctx, plan.template, node, index)
	case retire:
		draining, again, err = c.retireNode(ctx, node, plan.template.drainTimeout)
	case remove:
		err = c.deleteNode(ctx, node)
	case orphan:
		changed := *uncordoned(node)
		changed.OwnerReferences = slices.DeleteFunc(slices.Clone(node.OwnerReferences), func(owner metav1.OwnerReference) bool { return owner.UID == plan.uid })
		_, err = c.nodes.Update(ctx, &changed, client.Update)
	case blocked:
		blocker = fmt.Sprintf("node %s exists and is not this fleet's: delete it, or give the fleet another name", key.Name)
	}
	if err != nil && !errors.Is(err, workloop.ErrStale) {
		blocker = fmt.Sprintf("node %s: %v", key.Name, err)
	}
	c.setWaits(fleet, plan, index, waits{blocker: blocker, drain: draining})
	return again, err
}

// retireNode takes the next step of a drain, and returns what that waits for. It evicts only in a later
// sync than it cordons, so that the other nodes that go are cordoned before they could get the evicted pods.
func (c *Controller) retireNode(ctx context.Context, node *corev1.Node, timeout time.Duration) (waiting string, again time.Duration, err error) {
	if timeout == 0 || c.drainer.Empty(node.Name) {
		return "", 0, c.deleteNode(ctx, node)
	}
	if changed := cordoned(node, time.Now()); changed != node {
		_, err = c.nodes.Update(ctx, changed, c.client.CoreV1().Nodes().Update)
		return "", 0, err
	}
	since := recordOf(node).DrainingSince
	if waiting, again = c.drainer.Evict(ctx, node, since, timeout); waiting == "" {
		return "", 0, c.deleteNode(ctx, node)
	}
	return fmt.Sprintf("node %s waits until %s at most: %s", node.Name, since.Add(timeout).Format(time.RFC3339), waiting), again, nil
}

func (c *Controller) deleteNode(ctx context.Context, node *corev1.Node) error {
	return c.nodes.Delete(ctx, node, func(ctx context.Context, name string, options metav1.DeleteOptions) error {
		// The garbage collector may have orphaned the node since this version.
		options.Preconditions.ResourceVersion = &node.ResourceVersion
		return c.client.CoreV1().Nodes().Delete(ctx, name, options)
	})
}

func (c *Controller) updateNode(ctx context.Context, t *template, node *corev1.Node, index int) (err error) {
	client := c.client.CoreV1().Nodes()
	if changed := t.withSpec(uncordoned(node), index); changed != node {
		if node, err = c.nodes.Update(ctx, changed, client.Update); err != nil {
			return err
		}
	}
	if changed := t.withStatus(node); changed != node {
		_, err = c.nodes.Update(ctx, changed, client.UpdateStatus)
	}
	return err
}

// waits say why a node does not match the plan yet. Each is empty if it does not apply.
type waits struct {
	// blocker is why it cannot be written, and drain what its drain waits for.
	blocker, drain string
}

// setWaits records a node's waits for the fleet's status.
func (c *Controller) setWaits(fleet string, plan *plan, index int, now waits) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.states[fleet]
	if state == nil || state.plan != plan || now == (waits{state.blockers[index], state.drains[index]}) {
		return
	}
	put := func(byIndex map[int]string, text string) {
		if byIndex[index] = text; text == "" {
			delete(byIndex, index)
		}
	}
	put(state.blockers, now.blocker)
	put(state.drains, now.drain)
	c.queueFleet(fleet)
}
