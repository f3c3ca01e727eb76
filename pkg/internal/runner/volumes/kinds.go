package volumes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
)

// setUp prepares one volume, and returns its mount without a target.
func (s *Set) setUp(ctx context.Context, pod *corev1.Pod, volume corev1.Volume) (sandbox.Mount, error) {
	if err := unsupported(volume); err != nil {
		return sandbox.Mount{}, err
	}
	dir := filepath.Join(s.dir, volume.Name)
	if source := asProjected(volume); source != nil {
		return sandbox.Mount{Source: dir, ReadOnly: true}, s.addProjection(ctx, pod, &projection{name: volume.Name, dir: dir, source: source})
	}
	switch {
	case volume.HostPath != nil:
		return s.manager.hostPath(ctx, pod.Spec.NodeName, volume.HostPath)
	case volume.PersistentVolumeClaim != nil, volume.Ephemeral != nil:
		return s.manager.claim(ctx, pod, volume)
	case volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumDefault:
		return sandbox.Mount{Source: volume.Name, InMemory: true}, nil
	}
	// A disk or share that the pod names directly, such as nfs, is an emptyDir too.
	return sandbox.Mount{Source: dir}, makeDirectory(dir, emptyDirMode(pod, volume.EmptyDir))
}

// unsupported refuses the kinds whose files come from a driver or a download, as an empty directory would hide that they are missing.
func unsupported(volume corev1.Volume) error {
	const remedy = "use a ConfigMap, a Secret or an emptyDir in its place"
	switch {
	case volume.CSI != nil:
		return fmt.Errorf("a simulated node has no CSI driver %s; %s", volume.CSI.Driver, remedy)
	case volume.FlexVolume != nil:
		return fmt.Errorf("a simulated node has no FlexVolume driver %s; %s", volume.FlexVolume.Driver, remedy)
	case volume.GitRepo != nil:
		return errors.New("a simulated node does not clone gitRepo volumes; " + remedy)
	case volume.Image != nil:
		return errors.New("a simulated node does not mount image volumes; " + remedy)
	}
	return nil
}

func emptyDirMode(pod *corev1.Pod, source *corev1.EmptyDirVolumeSource) fs.FileMode {
	mode := fs.ModePerm
	if source != nil && source.Mode != nil {
		const sticky = 0o1000
		if mode &= fs.FileMode(*source.Mode); *source.Mode&sticky != 0 {
			mode |= fs.ModeSticky
		}
	}
	if hasFSGroup(pod) {
		mode |= fs.ModeSetgid | 0o770
	}
	return mode
}

func hasFSGroup(pod *corev1.Pod) bool {
	return pod.Spec.SecurityContext != nil && pod.Spec.SecurityContext.FSGroup != nil
}

// claim returns the directory of the PersistentVolume that a claim is bound to, whatever source that names.
func (m *Manager) claim(ctx context.Context, pod *corev1.Pod, volume corev1.Volume) (sandbox.Mount, error) {
	source := volume.PersistentVolumeClaim
	if source == nil {
		source = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: ephemeral.VolumeClaimName(pod, &volume)}
	}
	claim, err := m.options.Client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, source.ClaimName, metav1.GetOptions{})
	if err != nil {
		return sandbox.Mount{}, err
	}
	if volume.Ephemeral != nil {
		if err := ephemeral.VolumeIsForPod(pod, claim); err != nil {
			return sandbox.Mount{}, err
		}
	}
	if claim.Status.Phase != corev1.ClaimBound || claim.Spec.VolumeName == "" {
		return sandbox.Mount{}, fmt.Errorf("PVC %s/%s is not bound", claim.Namespace, claim.Name)
	}
	bound, err := m.options.Client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return sandbox.Mount{}, err
	}
	if ref := bound.Spec.ClaimRef; ref == nil || ref.UID != claim.UID {
		return sandbox.Mount{}, fmt.Errorf("PersistentVolume %s is not bound to PVC %s/%s", bound.Name, claim.Namespace, claim.Name)
	}
	dir, err := m.persistent.directory(bound.Name, bound.UID, emptyDirMode(pod, nil))
	return sandbox.Mount{Source: dir, ReadOnly: source.ReadOnly}, err
}
