package serving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
)

const (
	// maxRestarts allows for a controller that exits until its certificate or its kinds are there. The back-off makes it half a minute.
	maxRestarts     = 3
	describeTimeout = 10 * time.Second
)

// problem is what is not done yet, and the pods that are to do it.
type problem struct {
	text      string
	namespace string
	pods      labels.Selector
}

func (c *Cluster) podsOf(ctx context.Context, p *problem) ([]corev1.Pod, error) {
	list, err := c.client.CoreV1().Pods(p.namespace).List(ctx, metav1.ListOptions{LabelSelector: p.pods.String()})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// requireStartable fails if more time would not help.
func (c *Cluster) requireStartable(ctx context.Context, p *problem) error {
	pods, err := c.podsOf(ctx, p)
	if err != nil {
		return err
	}
	if len(pods) == 0 {
		// A DaemonSet has no pod without a node.
		return c.requireNodes(ctx)
	}
	for _, pod := range pods {
		if err := c.requireSchedulable(ctx, &pod); err != nil {
			return err
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			switch reason := ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{}).Reason; {
			case slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}, reason):
				return fmt.Errorf("the pod %s/%s cannot get its image", pod.Namespace, pod.Name)
			case status.RestartCount >= maxRestarts && !status.Ready && !endedWithNode(status):
				return fmt.Errorf("the pod %s/%s keeps failing", pod.Namespace, pod.Name)
			}
		}
	}
	return nil
}

// endedWithNode reports whether a container's last run was ended by a reboot or a stop of the cluster, which also count as restarts.
func endedWithNode(status corev1.ContainerStatus) bool {
	end := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	return end != nil && end.Reason == "Unknown"
}

func (c *Cluster) requireSchedulable(ctx context.Context, pod *corev1.Pod) error {
	switch {
	case pod.Spec.NodeName != "":
		return nil
	case !c.options.Scheduler:
		return fmt.Errorf("the pod %s/%s needs kube-scheduler, which is disabled; enable it", pod.Namespace, pod.Name)
	}
	if err := c.requireNodes(ctx); err != nil {
		return fmt.Errorf("the pod %s/%s cannot be scheduled: %w", pod.Namespace, pod.Name, err)
	}
	return nil
}

func (c *Cluster) requireNodes(ctx context.Context) error {
	nodes, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	if err == nil && len(nodes.Items) == 0 {
		return errors.New("the cluster has no nodes; add --nodes 1")
	}
	return err
}

// describe returns lines on the problem's pods, each after a line break. A failure to read them only shortens it.
func (c *Cluster) describe(ctx context.Context, p *problem) string {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	text := "\nit has no pod"
	if pods, _ := c.podsOf(ctx, p); len(pods) > 0 {
		text = fmt.Sprintf("\nits pod is %s/%s", pods[0].Namespace, pods[0].Name)
	}
	return text + c.Diagnose(ctx, p.namespace)
}

// Diagnose returns what `kwokctl wait` would say of the stuck workloads of a namespace, each line after a line break.
func (c *Cluster) Diagnose(ctx context.Context, namespace string) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), describeTimeout)
	defer cancel()
	verdict, err := readiness.Wait(ctx, readiness.Client{Typed: c.client}, readiness.Scope{Namespace: namespace}, 0, func(int, int) {})
	if err != nil || len(verdict.Causes) == 0 {
		return ""
	}
	verdict.AddLogs(ctx, c.client, nil)
	return "\n" + strings.Join(verdict.Lines()[1:], "\n")
}
