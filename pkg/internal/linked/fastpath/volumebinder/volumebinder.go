// Package volumebinder speeds up the scheduler's VolumeBinding plugin for pods whose claims wait for their first consumer.
package volumebinder

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
)

// Accelerate changes the profile's plugin, if it has one. Unless keepWaits is set, it also shortens the wait for bound claims.
func Accelerate(profile framework.Framework, keepWaits bool) {
	plugins := *private.Field[map[string]fwk.Plugin](profile, "pluginsMap")
	plugin, enabled := plugins[names.VolumeBinding].(*volumebinding.VolumeBinding)
	if !enabled {
		return
	}
	if plugin.Binder = (freeVolumes{plugin.Binder}); !keepWaits {
		plugin.Binder = promptBinder{plugin.Binder, profile.SharedInformerFactory().Core().V1().Nodes().Lister(), plugin.PVCLister}
	}
}

// freeVolumes drops the volumes of other claims from a pod's candidates. Upstream skips each of them again for every node.
type freeVolumes struct {
	volumebinding.SchedulerVolumeBinder
}

func (b freeVolumes) GetPodVolumeClaims(logger klog.Logger, pod *corev1.Pod) (*volumebinding.PodVolumeClaims, error) {
	found, err := b.SchedulerVolumeBinder.GetPodVolumeClaims(logger, pod)
	if err != nil {
		return found, err
	}
	claims := *private.Field[[]*corev1.PersistentVolumeClaim](found, "unboundClaimsDelayBinding")
	byClass := *private.Field[map[string][]*corev1.PersistentVolume](found, "unboundVolumesDelayBinding")
	for class, volumes := range byClass {
		byClass[class] = slices.DeleteFunc(volumes, func(candidate *corev1.PersistentVolume) bool {
			return candidate.Spec.ClaimRef != nil &&
				!slices.ContainsFunc(claims, func(claim *corev1.PersistentVolumeClaim) bool { return volume.IsVolumeBoundToClaim(candidate, claim) })
		})
	}
	return found, nil
}
