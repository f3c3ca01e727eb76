package serving

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

const hookAnnotation = "helm.sh/hook"

// WatchingHooks calls install, and ends it once the pod of a Helm hook cannot be scheduled for want of a
// node or a scheduler. Helm itself would wait for five minutes.
func (c *Cluster) WatchingHooks(ctx context.Context, install func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			if err := c.checkHooks(ctx); err != nil {
				cancel(err)
			}
			interrupt.Sleep(ctx, pollInterval)
		}
	}()
	err := install(ctx)
	cancel(nil)
	<-done
	return err
}

func (c *Cluster) checkHooks(ctx context.Context) error {
	if c.options.Scheduler && c.requireNodes(ctx) == nil {
		return nil
	}
	pods, err := c.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if !c.isOfHook(ctx, &pod) {
			continue
		}
		if err := c.requireSchedulable(ctx, &pod); err != nil {
			return fmt.Errorf("a hook cannot run: %w", err)
		}
	}
	return nil
}

func (c *Cluster) isOfHook(ctx context.Context, pod *corev1.Pod) bool {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "Job" {
		job, err := c.client.BatchV1().Jobs(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
		return err == nil && job.Annotations[hookAnnotation] != ""
	}
	return pod.Annotations[hookAnnotation] != ""
}
