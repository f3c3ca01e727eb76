package admission

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
)

// Differs reports whether two containers or pods have different resources.
func Differs(a, b *corev1.ResourceRequirements) bool {
	return !maps.EqualFunc(a.Requests, b.Requests, resource.Quantity.Equal) || !maps.EqualFunc(a.Limits, b.Limits, resource.Quantity.Equal)
}

// PodLevelShown returns the pod-level resources of a spec, with the amounts that a status shows. A status may name more resources.
func PodLevelShown(spec, status *corev1.ResourceRequirements) *corev1.ResourceRequirements {
	shown := spec.DeepCopy()
	overwrite := func(list, with corev1.ResourceList) {
		for name := range list {
			if amount, set := with[name]; set {
				list[name] = amount
			}
		}
	}
	overwrite(shown.Requests, status.Requests)
	overwrite(shown.Limits, status.Limits)
	return shown
}

func sameResources(a, b *corev1.Pod) bool {
	same := func(a, b corev1.Container) bool { return !Differs(&a.Resources, &b.Resources) }
	none := &corev1.ResourceRequirements{}
	return slices.EqualFunc(a.Spec.Containers, b.Spec.Containers, same) && slices.EqualFunc(a.Spec.InitContainers, b.Spec.InitContainers, same) &&
		!Differs(cmp.Or(a.Spec.Resources, none), cmp.Or(b.Spec.Resources, none))
}

// withResources returns a copy of pod that shares all but the resources with it.
func withResources(pod *corev1.Pod, podLevel *corev1.ResourceRequirements, of func(container string) *corev1.ResourceRequirements) *corev1.Pod {
	changed := *pod
	changed.Spec.Resources = podLevel
	changed.Spec.InitContainers, changed.Spec.Containers = slices.Clone(pod.Spec.InitContainers), slices.Clone(pod.Spec.Containers)
	for c := range containers(&changed) {
		c.Resources = *cmp.Or(of(c.Name), &c.Resources)
	}
	return &changed
}

// shownInStatus returns pod with the resources of its status, or nil if those are the spec's.
func shownInStatus(pod *corev1.Pod) *corev1.Pod {
	if !Accepted(pod) {
		return nil
	}
	podLevel := pod.Spec.Resources
	if podLevel != nil && pod.Status.Resources != nil {
		podLevel = PodLevelShown(podLevel, pod.Status.Resources)
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	shown := withResources(pod, podLevel, func(container string) *corev1.ResourceRequirements {
		if i := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == container }); i >= 0 {
			return statuses[i].Resources
		}
		return nil
	})
	if sameResources(shown, pod) {
		return nil
	}
	return shown
}

// followEdit keeps what a pod has while its spec changes.
func (n *nodeAllocation) followEdit(entry *podAllocation, after *corev1.Pod) {
	if !entry.decided || !entry.admitted {
		entry.granted = shownInStatus(after)
		n.change(entry, requestsOf(cmp.Or(entry.granted, after)))
	} else if entry.granted = cmp.Or(entry.granted, entry.pod); sameResources(entry.granted, after) {
		entry.granted = nil
	}
}

// Allocation is the answer to a pod whose spec may have changed.
type Allocation struct {
	// Pod has the resources that it has been given.
	Pod *corev1.Pod
	// Granted is true if those have just changed.
	Granted bool
	// Refusal says why they are not those of the spec. Any reason but Infeasible defers the resize.
	Refusal
}

// Resize gives an admitted pod the resources of its spec, or says why not.
func (l *Ledger) Resize(pod *corev1.Pod, node *corev1.Node) (Allocation, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	onNode, entry := l.find(pod)
	if entry == nil || entry.pod.Generation != pod.Generation {
		return Allocation{}, workloop.ErrStale
	}
	if entry.granted == nil {
		return Allocation{Pod: pod}, nil
	}
	refusal := onNode.judgeResize(entry, node)
	if refusal == (Refusal{}) {
		entry.granted = nil
		onNode.change(entry, requestsOf(pod))
		return Allocation{Pod: pod, Granted: true}, nil
	}
	has := map[string]*corev1.ResourceRequirements{}
	for c := range containers(entry.granted) {
		has[c.Name] = &c.Resources
	}
	pod = withResources(pod, entry.granted.Spec.Resources, func(container string) *corev1.ResourceRequirements { return has[container] })
	return Allocation{Pod: pod, Refusal: refusal}, nil
}

// judgeResize leaves room for the resizes that come before entry's and fit, so the result does not depend on which worker runs first.
func (n *nodeAllocation) judgeResize(entry *podAllocation, node *corev1.Node) Refusal {
	// Newer API servers refuse such a resize themselves, and their kubelets only defer.
	if lack := new(load).shortage(entry.growth(), node); lack != (Refusal{}) &&
		!kubeletversion.Parse(node.Status.NodeInfo.KubeletVersion).Has(kubeletversion.PodResize) {
		return Refusal{corev1.PodReasonInfeasible, lack.Message}
	}
	var (
		taken load
		queue []*podAllocation
	)
	for _, other := range n.pods {
		if other.admitted {
			taken.add(other.requests)
		}
		if other == entry || other.admitted && other.granted != nil && !other.leaving() && resizeOrder(other, entry) < 0 {
			queue = append(queue, other)
		}
	}
	slices.SortFunc(queue, resizeOrder)
	var lack Refusal
	for _, next := range queue {
		taken.remove(next.requests)
		if lack = cmp.Or(checkPressure(next.pod, node), taken.shortage(next.growth(), node)); lack == (Refusal{}) {
			taken.add(requestsOf(next.pod))
		} else {
			taken.add(next.requests)
		}
	}
	return lack
}

// growth is the requests that a resize raises. Only those can be refused, so that a pod on an overfull node may shrink.
func (a *podAllocation) growth() podRequests {
	return podRequests{amounts: slices.DeleteFunc(requestsOf(a.pod).amounts, func(wanted amount) bool { return wanted.value <= a.requests.of(wanted.name) })}
}

// resizeOrder puts first the resizes that need no room, then higher priorities, Guaranteed pods, and those that have waited longer.
func resizeOrder(a, b *podAllocation) int {
	first := func(holds func(*podAllocation) bool) int {
		switch x, y := holds(a), holds(b); {
		case x == y:
			return 0
		case x:
			return -1
		}
		return 1
	}
	pending := func(entry *podAllocation) corev1.PodCondition {
		return kubestatus.PodCondition(entry.pod, corev1.PodResizePending)
	}
	return cmp.Or(
		first(func(entry *podAllocation) bool { return len(entry.growth().amounts) == 0 }),
		cmp.Compare(schedulinghelper.PodPriority(b.pod), schedulinghelper.PodPriority(a.pod)),
		first(func(entry *podAllocation) bool { return entry.pod.Status.QOSClass == corev1.PodQOSGuaranteed }),
		first(func(entry *podAllocation) bool { return pending(entry).Status != "" }),
		pending(a).LastTransitionTime.Compare(pending(b).LastTransitionTime.Time),
		cmp.Compare(a.arrival, b.arrival),
	)
}
