package volume

import (
	"context"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// defaultVolumeLimit is how many volumes a node can have attached, unless its annotation says otherwise.
const defaultVolumeLimit = 127

func (a *Attacher) volumeLimit(node *corev1.Node) int32 {
	text, set := node.Annotations[v1alpha1.VolumeLimitAnnotation]
	if !set {
		return defaultVolumeLimit
	}
	limit, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		a.logger.Warn("Ignored: annotation "+v1alpha1.VolumeLimitAnnotation+" wants a whole number such as 16", "node", node.Name, "found", text)
		return defaultVolumeLimit
	}
	return int32(limit)
}

// register keeps the driver, with its limit, in a node's CSINode.
func (a *Attacher) register(ctx context.Context, node *corev1.Node) error {
	client := a.client.StorageV1().CSINodes()
	stored, err := a.csiNodes.Get(workloop.Key{Name: node.Name})
	if err != nil {
		return err
	}
	owners := []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	entry := storagev1.CSINodeDriver{Name: Provisioner, NodeID: node.Name, Allocatable: &storagev1.VolumeNodeResources{Count: new(a.volumeLimit(node))}}
	if stored == nil {
		created := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: owners}}
		created.Spec.Drivers = []storagev1.CSINodeDriver{entry}
		if _, err := client.Create(ctx, created, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	}
	wanted := stored.DeepCopy()
	wanted.OwnerReferences = owners
	// An entry cannot change in every version, so an outdated one is removed, and the next sync adds it.
	if i := slices.IndexFunc(wanted.Spec.Drivers, func(driver storagev1.CSINodeDriver) bool { return driver.Name == Provisioner }); i < 0 {
		wanted.Spec.Drivers = append(wanted.Spec.Drivers, entry)
	} else if !equality.Semantic.DeepEqual(wanted.Spec.Drivers[i], entry) {
		wanted.Spec.Drivers = slices.Delete(wanted.Spec.Drivers, i, i+1)
	}
	if !equality.Semantic.DeepEqual(wanted, stored) {
		_, err = a.csiNodes.Update(ctx, wanted, client.Update)
	}
	return err
}
