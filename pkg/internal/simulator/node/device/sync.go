package device

import (
	"context"
	"fmt"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

func (c *Controller) syncNode(ctx context.Context, key workloop.Key) (time.Duration, error) {
	leave, ours := c.share.EnterNode(key.Name)
	if !ours {
		return 0, nil
	}
	defer leave()
	node := c.nodes.Peek(key)
	existing, err := c.slices.GetTypedIndexer().ByTypedIndex(byNode, key.Name)
	if err != nil || node != nil && !c.manages(node) {
		return 0, err
	}
	if node == nil && len(existing) > 0 {
		// Slices may be seen before their node is.
		if _, err := c.client.CoreV1().Nodes().Get(ctx, key.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return 0, err
		}
	}
	wanted, problem := wantedSlices(node, existing)
	if problem != nil {
		c.logger.Warn("Some devices are not published", "node", key.Name, "problem", problem)
	}
	err = c.write(ctx, wanted, existing)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		return 0, workloop.ErrStale
	}
	return 0, err
}

func (c *Controller) write(ctx context.Context, wanted, existing []*resourcev1.ResourceSlice) error {
	client := c.client.ResourceV1().ResourceSlices()
	for _, slice := range wanted {
		var err error
		switch stored := named(existing, slice.Name); {
		case stored == nil:
			_, err = client.Create(ctx, slice, metav1.CreateOptions{})
		case !equality.Semantic.DeepEqual(stored.Spec, slice.Spec) || !equality.Semantic.DeepEqual(stored.OwnerReferences, slice.OwnerReferences):
			changed := *stored
			changed.Spec, changed.OwnerReferences = slice.Spec, slice.OwnerReferences
			_, err = client.Update(ctx, &changed, metav1.UpdateOptions{})
		}
		if err != nil {
			return fmt.Errorf("write resource slice %s: %w", slice.Name, err)
		}
	}
	for _, slice := range existing {
		if named(wanted, slice.Name) != nil || slice.DeletionTimestamp != nil {
			continue
		}
		if err := client.Delete(ctx, slice.Name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(slice.UID))}); err != nil {
			return fmt.Errorf("delete resource slice %s: %w", slice.Name, err)
		}
	}
	return nil
}

// syncClass only ever creates. A class outlives its devices, as an installed
// driver's does, so that claims can wait for a fleet that is scaled to zero.
func (c *Controller) syncClass(ctx context.Context, key workloop.Key) (time.Duration, error) {
	if _, exists, err := c.classes.GetStore().GetByKey(key.Name); exists || err != nil {
		return 0, err
	}
	if users, err := c.slices.GetIndexer().IndexKeys(byDriver, key.Name); len(users) == 0 {
		return 0, err
	}
	_, err := c.client.ResourceV1().DeviceClasses().Create(ctx, newClass(key.Name), metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return 0, fmt.Errorf("create the device class: %w", err)
	}
	return 0, nil
}
