package schedcache

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/kubernetes/pkg/scheduler/util"
)

// tokenVolume begins the random name of the volume that admission gives to most pods.
const tokenVolume = "kube-api-access-"

// signatureOf returns a text that is equal for pods that the local plugins cannot
// tell apart: the whole spec, without the names that differ between replicas.
// A pod has none if a claim or a DeviceClass could affect their results.
func signatureOf(pod *corev1.Pod) (string, bool) {
	if pod.Spec.NodeName != "" || len(pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(pod.Spec.Volumes, isClaim) {
		return "", false
	}
	for name := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if util.IsDRAExtendedResourceName(name) {
			return "", false
		}
	}
	spec := pod.Spec
	spec.Hostname = ""
	spec.Volumes = slices.DeleteFunc(slices.Clone(spec.Volumes), func(volume corev1.Volume) bool {
		return volume.Projected != nil && strings.HasPrefix(volume.Name, tokenVolume)
	})
	spec.InitContainers, spec.Containers = withoutTokenNames(spec.InitContainers), withoutTokenNames(spec.Containers)
	encoded, err := spec.Marshal()
	return string(encoded), err == nil
}

func isClaim(volume corev1.Volume) bool {
	return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil
}

func withoutTokenNames(containers []corev1.Container) []corev1.Container {
	containers = slices.Clone(containers)
	for at := range containers {
		mounts := slices.Clone(containers[at].VolumeMounts)
		for index := range mounts {
			if strings.HasPrefix(mounts[index].Name, tokenVolume) {
				mounts[index].Name = tokenVolume
			}
		}
		containers[at].VolumeMounts = mounts
	}
	return containers
}
