package kubelet

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
)

// ReadUsage begins a reading of resource usage. For a container
// that no ResourceUsage covers, it uses PodRules and annotations.
func (c *Cluster) ReadUsage(ctx context.Context, meter *usage.Meter) (*usage.Reading, error) {
	behaviorOf, err := c.Behaviors(ctx)
	if err != nil {
		return nil, err
	}
	return meter.Read(ctx, c.Core, func(pod *corev1.Pod, container string) corev1.ResourceList {
		return behaviorOf(pod).Usage(container)
	}), nil
}
