package metricsapi

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet"
)

const (
	// window is short because an autoscaler ignores a new pod's CPU until it has been ready for so long.
	window = time.Second
	// Up to maxNodeGets nodes are read one by one, so that a small autoscaler does not list a large cluster.
	maxNodeGets = 32
)

// sample is one reading of a cluster's usage.
type sample struct {
	cluster *kubelet.Cluster
	usage   *usage.Reading
	now     time.Time
}

func newSample(ctx context.Context, connect kubelet.Connect, meter *usage.Meter) (sample, error) {
	cluster, err := connect()
	if err != nil {
		return sample{}, err
	}
	reading, err := cluster.ReadUsage(ctx, meter)
	return sample{cluster: cluster, usage: reading, now: cluster.Now()}, err
}

// pods measures those of the chosen pods that have a running container on a node that answers.
func (s sample) pods(ctx context.Context, namespace string, chosen metav1.ListOptions) ([]metrics.PodMetrics, error) {
	pods, err := s.cluster.Core.Pods(namespace).List(ctx, chosen)
	if err != nil {
		return nil, err
	}
	reachable, err := s.reachableNodes(ctx, pods.Items)
	if err != nil {
		return nil, err
	}
	measured := []metrics.PodMetrics{}
	for index := range pods.Items {
		pod := &pods.Items[index]
		if containers := s.containers(pod); len(containers) > 0 && reachable.Has(pod.Spec.NodeName) {
			measured = append(measured, metrics.PodMetrics{
				ObjectMeta: s.meta(pod.ObjectMeta), Containers: containers,
				Timestamp: metav1.NewTime(s.now), Window: metav1.Duration{Duration: window},
			})
		}
	}
	return measured, s.usage.Err()
}

// nodes measures those of the chosen nodes that answer.
func (s sample) nodes(ctx context.Context, chosen metav1.ListOptions) ([]metrics.NodeMetrics, error) {
	nodes, err := s.cluster.Core.Nodes().List(ctx, chosen)
	if err != nil {
		return nil, err
	}
	measured := []metrics.NodeMetrics{}
	totals := map[string]corev1.ResourceList{}
	for index := range nodes.Items {
		if node := &nodes.Items[index]; s.cluster.CheckReachable(node, s.now) == nil {
			totals[node.Name] = noUsage()
			measured = append(measured, metrics.NodeMetrics{
				ObjectMeta: s.meta(node.ObjectMeta), Usage: totals[node.Name],
				Timestamp: metav1.NewTime(s.now), Window: metav1.Duration{Duration: window},
			})
		}
	}
	var hosted metav1.ListOptions
	switch len(measured) {
	case 0:
		return measured, nil
	case 1:
		hosted.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", measured[0].Name).String()
	}
	pods, err := s.cluster.Core.Pods(metav1.NamespaceAll).List(ctx, hosted)
	if err != nil {
		return nil, err
	}
	for index := range pods.Items {
		if total, wanted := totals[pods.Items[index].Spec.NodeName]; wanted {
			addUp(total, s.containers(&pods.Items[index]))
		}
	}
	return measured, s.usage.Err()
}

func (s sample) containers(pod *corev1.Pod) []metrics.ContainerMetrics {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
	statuses = slices.DeleteFunc(statuses, func(status corev1.ContainerStatus) bool { return status.State.Running == nil })
	if len(statuses) == 0 || kubestatus.Finished(pod.Status.Phase) {
		return nil
	}
	containers := make([]metrics.ContainerMetrics, len(statuses))
	for index, status := range statuses {
		containers[index] = metrics.ContainerMetrics{Name: status.Name, Usage: s.usage.Container(pod, status.Name)}
	}
	return containers
}

// reachableNodes returns nodes whose kubelets answer. It includes every such node that hosts one of the pods.
func (s sample) reachableNodes(ctx context.Context, pods []corev1.Pod) (sets.Set[string], error) {
	hosts, reachable := sets.New[string](), sets.New[string]()
	for index := range pods {
		hosts.Insert(pods[index].Spec.NodeName)
	}
	hosts.Delete("")
	var nodes []corev1.Node
	if len(hosts) > maxNodeGets {
		list, err := s.cluster.Core.Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		nodes = list.Items
	} else {
		for name := range hosts {
			if node, err := s.cluster.Core.Nodes().Get(ctx, name, metav1.GetOptions{}); err == nil {
				nodes = append(nodes, *node)
			} else if !apierrors.IsNotFound(err) {
				return nil, err
			}
		}
	}
	for index := range nodes {
		if s.cluster.CheckReachable(&nodes[index], s.now) == nil {
			reachable.Insert(nodes[index].Name)
		}
	}
	return reachable, nil
}

func (s sample) meta(of metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: of.Name, Namespace: of.Namespace, Labels: of.Labels, CreationTimestamp: metav1.NewTime(s.now)}
}

func noUsage() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(0, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(0, resource.BinarySI),
	}
}

func addUp(total corev1.ResourceList, containers []metrics.ContainerMetrics) {
	for _, container := range containers {
		for name, sum := range total {
			sum.Add(container.Usage[name])
			total[name] = sum
		}
	}
}
