package volumebinder

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
)

// promptBinder finds out within milliseconds that a pod's claims are bound. Upstream looks
// once a second, for the first time after one, which makes a StatefulSet start one pod a second.
type promptBinder struct {
	volumebinding.SchedulerVolumeBinder
	nodes  corelisters.NodeLister
	claims corelisters.PersistentVolumeClaimLister
}

// BindPodVolumes leaves the writes, failures, and a wait of over a second to upstream. When it
// returns first, upstream goes on to its own first look, because it would count a cancellation as a failure.
func (b promptBinder) BindPodVolumes(ctx context.Context, pod *corev1.Pod, volumes *volumebinding.PodVolumes) error {
	binding, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	result := make(chan error, 1)
	go func() {
		defer cancel()
		result <- b.SchedulerVolumeBinder.BindPodVolumes(binding, pod, volumes)
	}()
	backoff := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 1.4, Steps: 14}
	if wait.ExponentialBackoffWithContext(binding, backoff, func(context.Context) (bool, error) { return b.isBound(klog.FromContext(ctx), pod), nil }) == nil {
		return nil
	}
	return <-result
}

// isBound asks what the plugin's Filter would: whether each claim is bound to a volume that suits the pod's node.
func (b promptBinder) isBound(logger klog.Logger, pod *corev1.Pod) bool {
	// This comes first, because GetPodVolumeClaims lists every volume of an unbound claim's class.
	for _, volume := range pod.Spec.Volumes {
		var name string
		switch {
		case volume.PersistentVolumeClaim != nil:
			name = volume.PersistentVolumeClaim.ClaimName
		case volume.Ephemeral != nil:
			name = ephemeral.VolumeClaimName(pod, &volume)
		default:
			continue
		}
		if claim, err := b.claims.PersistentVolumeClaims(pod.Namespace).Get(name); err != nil || claim.Spec.VolumeName == "" {
			return false
		}
	}
	claims, err := b.GetPodVolumeClaims(logger, pod)
	if err != nil {
		return false
	}
	for _, unbound := range []string{"unboundClaimsDelayBinding", "unboundClaimsImmediate"} {
		if len(*private.Field[[]*corev1.PersistentVolumeClaim](claims, unbound)) > 0 {
			return false
		}
	}
	node, err := b.nodes.Get(pod.Spec.NodeName)
	if err != nil {
		return false
	}
	_, conflicts, err := b.FindPodVolumes(logger, pod, claims, node)
	return err == nil && len(conflicts) == 0
}
