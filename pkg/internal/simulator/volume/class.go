package volume

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// ClassName is that of the default class. Of defaults made in the same second
// Kubernetes takes the first by name, so it sorts after the names in common use.
const ClassName = "virtual"

const (
	isDefault     = "storageclass.kubernetes.io/is-default-class"
	betaIsDefault = "storageclass.beta.kubernetes.io/is-default-class"
	// defaultUntilAnother marks our class until another default class replaces it, which happens only once.
	defaultUntilAnother = "kwokctl.dev/default-until-another"
	// classMade is set on the namespace kube-system, so that a class that the user deletes is not created again.
	classMade = "kwokctl.dev/storage-class-made"
)

func (c *Controller) syncClass(ctx context.Context, key workloop.Key) (time.Duration, error) {
	if !c.installed {
		if err := c.install(ctx); err != nil {
			return 0, fmt.Errorf("make the default StorageClass: %w", err)
		}
		c.installed = true
	}
	class, err := c.classes.Get(key)
	if class == nil || class.Annotations[defaultUntilAnother] == "" || !c.hasOtherDefault() {
		return 0, err
	}
	_, err = c.classes.Update(ctx, notDefault(class), c.client.StorageV1().StorageClasses().Update)
	return 0, err
}

func notDefault(class *storagev1.StorageClass) *storagev1.StorageClass {
	class = class.DeepCopy()
	delete(class.Annotations, defaultUntilAnother)
	delete(class.Annotations, isDefault)
	return class
}

// AwaitsDefaultClass reports whether Kubernetes would give a claim the default class as soon as there is one.
func AwaitsDefaultClass(claim *corev1.PersistentVolumeClaim) bool {
	return !storagehelpers.PersistentVolumeClaimHasClass(claim) && claim.Spec.VolumeName == ""
}

// WithdrawDefault makes our class an ordinary one, unless the user has made it the default. It reports whether it did.
func WithdrawDefault(ctx context.Context, client kubernetes.Interface) (bool, error) {
	classes := client.StorageV1().StorageClasses()
	class, err := classes.Get(ctx, ClassName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && class.Annotations[defaultUntilAnother] == "" {
		return false, nil
	}
	if err == nil {
		_, err = classes.Update(ctx, notDefault(class), metav1.UpdateOptions{})
	}
	return err == nil, err
}

func (c *Controller) hasOtherDefault() bool {
	return slices.ContainsFunc(listed[*storagev1.StorageClass](c.classStore), func(class *storagev1.StorageClass) bool {
		return class.Name != ClassName && (class.Annotations[isDefault] == "true" || class.Annotations[betaIsDefault] == "true")
	})
}

// install makes the driver and the class, once in a cluster's life.
func (c *Controller) install(ctx context.Context) error {
	namespaces := c.client.CoreV1().Namespaces()
	system, err := namespaces.Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil || system.Annotations[classMade] != "" {
		return err
	}
	driver := &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: Provisioner}, Spec: storagev1.CSIDriverSpec{AttachRequired: new(c.attaches)}}
	if _, err := c.client.StorageV1().CSIDrivers().Create(ctx, driver, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	class := &storagev1.StorageClass{
		ObjectMeta:           metav1.ObjectMeta{Name: ClassName},
		Provisioner:          Provisioner,
		ReclaimPolicy:        new(corev1.PersistentVolumeReclaimDelete),
		VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
		AllowVolumeExpansion: new(true),
	}
	if !c.hasOtherDefault() {
		class.Annotations = map[string]string{isDefault: "true", defaultUntilAnother: "true"}
	}
	if _, err := c.client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	mark := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}}}`, classMade)
	_, err = namespaces.Patch(ctx, system.Name, types.MergePatchType, mark, metav1.PatchOptions{})
	return err
}
