// Package volume simulates a CSI driver: it creates a default StorageClass, and provisions,
// expands and deletes the volumes of claims. Kubernetes' own controller binds and releases them.
package volume

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// Provisioner is the name by which a StorageClass asks for simulated volumes, and that of their CSI driver.
const Provisioner = "volumes.kwokctl.dev"

// awaitsVolume reports whether Kubernetes, having found no volume for a claim, has handed it to us.
func awaitsVolume(claim *corev1.PersistentVolumeClaim) bool {
	// A populator fills the claims whose source is of its own kind.
	if source := claim.Spec.DataSourceRef; source != nil && source.Kind != "PersistentVolumeClaim" && source.Kind != "VolumeSnapshot" {
		return false
	}
	return handedToUs(claim) && claim.Spec.VolumeName == "" && claim.Spec.Selector == nil && claim.DeletionTimestamp == nil
}

func handedToUs(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Annotations[storagehelpers.AnnStorageProvisioner] == Provisioner ||
		claim.Annotations[storagehelpers.AnnBetaStorageProvisioner] == Provisioner
}

func awaitsExpansion(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound && claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0
}

func ours(volume *corev1.PersistentVolume) bool {
	return volume.Annotations[storagehelpers.AnnDynamicallyProvisioned] == Provisioner
}

func awaitsDeletion(volume *corev1.PersistentVolume) bool {
	return ours(volume) && volume.DeletionTimestamp == nil && volume.Status.Phase == corev1.VolumeReleased &&
		volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

// provisioned returns the volume for a claim, which only nodes with the labels of topology can use.
func provisioned(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, topology labels.Set) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: Provisioner, VolumeHandle: name}},
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			VolumeAttributesClassName:     claim.Spec.VolumeAttributesClassName,
			StorageClassName:              class.Name,
			MountOptions:                  class.MountOptions,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		},
	}
	if ptr.Deref(claim.Spec.VolumeAttributesClassName, "") == "" {
		volume.Spec.VolumeAttributesClassName = nil // A claim may have an empty one, and a volume may not.
	}
	if len(topology) > 0 {
		var term corev1.NodeSelectorTerm
		for _, key := range slices.Sorted(maps.Keys(topology)) {
			term.MatchExpressions = append(term.MatchExpressions,
				corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{topology[key]}})
		}
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
	}
	return volume
}
