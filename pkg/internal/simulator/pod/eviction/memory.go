package eviction

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/admission"
)

// threshold is a kubelet's default for memory.available.
const threshold = 100 << 20

// podUsage is the memory that a pod's running containers use.
type podUsage struct {
	pod        *corev1.Pod
	containers []containerUsage
}

type containerUsage struct {
	name, id  string
	resources *corev1.ResourceRequirements
	bytes     int64
}

// usageOf leaves out the containers that really run, which have no cgroup.
func usageOf(pod *corev1.Pod, measure func(container string) int64) podUsage {
	used := podUsage{pod: pod}
	specs := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		i := slices.IndexFunc(specs, func(spec corev1.Container) bool { return spec.Name == status.Name })
		if i >= 0 && status.State.Running != nil && !kubestatus.InSandbox(status) {
			// The status has what is in force during a resize.
			used.containers = append(used.containers, containerUsage{status.Name, status.ContainerID, cmp.Or(status.Resources, &specs[i].Resources), measure(status.Name)})
		}
	}
	return used
}

func (u podUsage) total() (sum int64) {
	for _, c := range u.containers {
		sum += c.bytes
	}
	return sum
}

// killOverLimit drops the containers that the kernel would kill, and returns their ids. Over the pod's own limit, the largest goes first.
func (u *podUsage) killOverLimit() (ids []string) {
	kill := func(dies func(containerUsage) bool) {
		u.containers = slices.DeleteFunc(u.containers, func(c containerUsage) bool {
			if dies(c) {
				ids = append(ids, c.id)
			}
			return dies(c)
		})
	}
	over := func(bytes int64, resources *corev1.ResourceRequirements) bool {
		return resources != nil && !resources.Limits.Memory().IsZero() && bytes > resources.Limits.Memory().Value()
	}
	kill(func(c containerUsage) bool { return over(c.bytes, c.resources) })
	for own := u.pod.Spec.Resources; own != nil && over(u.total(), cmp.Or(u.pod.Status.Resources, own)); {
		largest := slices.MaxFunc(u.containers, func(a, b containerUsage) int { return cmp.Compare(a.bytes, b.bytes) })
		kill(func(c containerUsage) bool { return c.name == largest.name })
	}
	return ids
}

// availableMemory is what is left to pods. A kubelet's allocatable amount has the threshold taken off, and ours need not.
func availableMemory(node *corev1.Node, pods []podUsage) (available int64, short bool) {
	capacity := node.Status.Capacity.Memory().Value()
	available = min(capacity, node.Status.Allocatable.Memory().Value()+threshold)
	for _, pod := range pods {
		available = max(available-pod.total(), 0)
	}
	return available, capacity > threshold && available < threshold
}

// chooseVictim prefers a pod that uses more than it requests, then the lower priority, then the larger excess. It is nil if none can be evicted.
func chooseVictim(pods []podUsage) *podUsage {
	pods = slices.DeleteFunc(slices.Clone(pods), func(u podUsage) bool { return admission.Critical(u.pod) || len(u.containers) == 0 })
	if len(pods) == 0 {
		return nil
	}
	excess := func(u podUsage) int64 {
		requests := resourcehelper.PodRequests(u.pod, resourcehelper.PodResourcesOptions{})
		return u.total() - requests.Memory().Value()
	}
	return new(slices.MinFunc(pods, func(a, b podUsage) int {
		first, second := excess(a), excess(b)
		return cmp.Or(
			cmp.Compare(min(max(second, 0), 1), min(max(first, 0), 1)),
			cmp.Compare(schedulinghelper.PodPriority(a.pod), schedulinghelper.PodPriority(b.pod)),
			cmp.Compare(second, first),
			cmp.Compare(a.pod.Name, b.pod.Name),
		)
	}))
}

func (u podUsage) message(available int64) string {
	amount := func(bytes int64) *resource.Quantity { return resource.NewQuantity(bytes, resource.BinarySI) }
	text := fmt.Sprintf("The node was low on resource: memory. Threshold quantity: %s, available: %s. ", amount(threshold), amount(available))
	const consumer = "%s %s was using %s, request is %s, has larger consumption of memory. "
	if own := u.pod.Spec.Resources; own != nil && !own.Requests.Memory().IsZero() {
		text += fmt.Sprintf(consumer, "Pod", u.pod.Name, amount(u.total()), own.Requests.Memory())
	}
	for _, c := range u.containers {
		if request := c.resources.Requests.Memory(); c.bytes > request.Value() {
			text += fmt.Sprintf(consumer, "Container", c.name, amount(c.bytes), request)
		}
	}
	return text
}
