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
	remove
	orphan
	// blocked means that a node that the fleet does not own has a name that it needs.
	blocked
)

// actionFor says what to do with the node at an index, which is nil if there is none.
func (p *plan) actionFor(node *corev1.Node, index int) action {
	owner := ownerOf(node)
	wanted := p.template != nil && index < p.template.replicas
	switch {
	case node == nil && wanted:
		return create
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
	case wanted:
		return update
	case p.deleting || p.template != nil:
		return remove
	}
	return skip // The spec is invalid.
}

func (c *Controller) syncNode(ctx context.Context, key workloop.Key) (time.Duration, error) {
	node, err := c.nodes.Get(key)
	fleet, index := splitName(key.Name)
	plan := c.planOf(fleet)
	if err != nil || plan == nil {
		return 0, err
	}
	client, blocker := c.client.CoreV1().Nodes(), ""
	wanted := plan.actionFor(node, index)
	if node != nil && (wanted == update || wanted == remove) && !c.settings.Manages(&node.ObjectMeta) {
		wanted = skip
		blocker = fmt.Sprintf("node %s does not match the simulator's selectors, and is left alone: make it match, or delete it", key.Name)
	}
	switch wanted {
	case create:
		if _, err = client.Create(ctx, plan.template.newNode(index), metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
			err = workloop.ErrStale
		}
	case update:
		err = c.updateNode(ctx, plan.template, node, index)
	case remove:
		err = c.nodes.Delete(ctx, node, func(ctx context.Context, name string, options metav1.DeleteOptions) error {
			// The garbage collector may have orphaned the node since this version.
			options.Preconditions.ResourceVersion = &node.ResourceVersion
			return client.Delete(ctx, name, options)
		})
	case orphan:
		changed := *node
		changed.OwnerReferences = slices.DeleteFunc(slices.Clone(node.OwnerReferences), func(owner metav1.OwnerReference) bool { return owner.UID == plan.uid })
		_, err = c.nodes.Update(ctx, &changed, client.Update)
	case blocked:
		blocker = fmt.Sprintf("node %s exists and is not this fleet's: delete it, or give the fleet another name", key.Name)
	}
	if err != nil && !errors.Is(err, workloop.ErrStale) {
		blocker = fmt.Sprintf("node %s: %v", key.Name, err)
	}
	c.setBlocker(fleet, plan, index, blocker)
	return 0, err
}

func (c *Controller) updateNode(ctx context.Context, t *template, node *corev1.Node, index int) (err error) {
	client := c.client.CoreV1().Nodes()
	if changed := t.withSpec(node, index); changed != node {
		if node, err = c.nodes.Update(ctx, changed, client.Update); err != nil {
			return err
		}
	}
	if changed := t.withStatus(node); changed != node {
		_, err = c.nodes.Update(ctx, changed, client.UpdateStatus)
	}
	return err
}

// setBlocker records why a node cannot match the plan, or that it now can, for the fleet's status.
func (c *Controller) setBlocker(fleet string, plan *plan, index int, blocker string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.states[fleet]
	if state == nil || state.plan != plan || state.blockers[index] == blocker {
		return
	}
	if blocker == "" {
		delete(state.blockers, index)
	} else {
		state.blockers[index] = blocker
	}
	c.queueFleet(fleet)
}
