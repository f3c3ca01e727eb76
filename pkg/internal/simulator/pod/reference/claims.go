package reference

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/component-helpers/storage/ephemeral"
)

// newClaims returns a catalog in which a claim's one key is its phase.
func newClaims(client coreclient.CoreV1Interface, metadataClient metadata.Interface) *catalog {
	return newCatalog("PersistentVolumeClaim", metadataClient, func(ctx context.Context, namespace, name string) (contents, error) {
		claim, err := client.PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return contents{}, err
		}
		return contents{claim.ResourceVersion, []string{string(claim.Status.Phase)}}, nil
	})
}

// Claim is the name of a claim, and of the pod's volume that refers to it.
type Claim struct{ Name, Volume string }

// MountedClaims returns those that some container of pod uses.
func MountedClaims(pod *corev1.Pod) (claims []Claim) {
	for i := range pod.Spec.Volumes {
		switch volume := &pod.Spec.Volumes[i]; {
		case volume.PersistentVolumeClaim != nil && used(pod, volume.Name):
			claims = append(claims, Claim{volume.PersistentVolumeClaim.ClaimName, volume.Name})
		case volume.Ephemeral != nil && used(pod, volume.Name):
			claims = append(claims, Claim{ephemeral.VolumeClaimName(pod, volume), volume.Name})
		}
	}
	return claims
}

func used(pod *corev1.Pod, volume string) bool {
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			for _, mount := range containers[i].VolumeMounts {
				if mount.Name == volume {
					return true
				}
			}
			for _, device := range containers[i].VolumeDevices {
				if device.Name == volume {
					return true
				}
			}
		}
	}
	return false
}

// UnboundClaim says which of a pod's claims is missing or not bound, or gives "".
func (c *Checker) UnboundClaim(ctx context.Context, pod *corev1.Pod) (string, error) {
	bound := []string{string(corev1.ClaimBound)}
	for _, claim := range MountedClaims(pod) {
		name := claim.Name
		exists, lacks, err := c.claims.lookup(ctx, pod.Namespace, name, bound, pod.Status.StartTime == nil)
		problem := "PVC is not bound"
		switch {
		case apierrors.IsForbidden(err): // kwok's ClusterRole may not read claims.
			return "", nil
		case err != nil:
			return "", fmt.Errorf("read claim %s: %w", name, err)
		case !exists:
			problem = fmt.Sprintf("failed to fetch PVC from API server: persistentvolumeclaims %q not found", name)
		case lacks == "":
			continue
		}
		return fmt.Sprintf("Unable to attach or mount volumes: unmounted volumes=[%[1]s], unattached volumes=[], failed to process volumes=[%[1]s]: "+
			"error processing PVC %s/%s: %s", claim.Volume, pod.Namespace, name, problem), nil
	}
	return "", nil
}
