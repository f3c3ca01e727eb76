package pod

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/stages"
)

// markingLag is how long after a node's return the node-lifecycle controller may still mark its pods unready.
const markingLag = 5 * time.Second

// suspendStages adds fault.HeldAnnotation to the wanted annotations of a pod that has a fault.
func (f *faults) suspendStages(pod *corev1.Pod) {
	if len(f.active) == 0 || pod.Annotations[fault.HeldAnnotation] != "" {
		return
	}
	if f.annotations == nil {
		f.annotations = maps.Clone(pod.Annotations)
	}
	f.annotations[fault.HeldAnnotation] = "true"
}

// recovered is true of a pod with fault.HeldAnnotation whose containers all run and are ready again.
func recovered(pod *corev1.Pod) bool {
	if pod.Annotations[fault.HeldAnnotation] == "" || pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning {
		return false
	}
	return !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
}

func (c *Controller) resumeStages(ctx context.Context, pod *corev1.Pod) error {
	wanted := *pod
	wanted.Annotations = maps.Clone(pod.Annotations)
	delete(wanted.Annotations, fault.HeldAnnotation)
	if _, err := c.pods.Update(ctx, &wanted, c.client.Pods(pod.Namespace).Update); err != nil {
		return fmt.Errorf("resume stages: %w", err)
	}
	return nil
}

// faulted reports whether Stages are suspended for pod, because
// it or its node has a fault or has not yet recovered from one.
func (c *Controller) faulted(pod *corev1.Pod, host node.Info, w inputs) bool {
	if host.ForcedNotReady || pod.Annotations[fault.HeldAnnotation] != "" {
		return true
	}
	if finished(pod) || pod.DeletionTimestamp != nil {
		return false
	}
	return w.awaitsRestart(pod) || host.Ready && unreadyFromOutage(pod, c.nodes.Cached(host.Name))
}

// awaitsRestart reports whether a reboot has ended a container that has yet to run again.
func (w *inputs) awaitsRestart(pod *corev1.Pod) bool {
	for c := range containers(pod, &pod.Status) {
		if w.rebooted(c) && (c.running() || c.role == regular && !c.succeeded()) {
			return true
		}
	}
	return false
}

// unreadyFromOutage recognises the Ready=False that the node-lifecycle controller
// sets on the pods of a node that is down, and which only a kubelet clears.
func unreadyFromOutage(pod *corev1.Pod, host *corev1.Node) bool {
	ready, containers := findCondition(&pod.Status, corev1.PodReady), findCondition(&pod.Status, corev1.ContainersReady)
	if host == nil || ready == nil || ready.Status != corev1.ConditionFalse || ready.Reason != "" ||
		containers == nil || containers.Status != corev1.ConditionTrue {
		return false
	}
	return slices.ContainsFunc(host.Status.Conditions, func(back corev1.NodeCondition) bool {
		return back.Type == corev1.NodeReady && containers.LastTransitionTime.Before(&back.LastTransitionTime) &&
			ready.LastTransitionTime.Time.Before(back.LastTransitionTime.Add(markingLag))
	})
}

// play runs the pod's Stages. It warns once if none matches a pod that is waiting to start or to be deleted.
func (c *Controller) play(ctx context.Context, pod *corev1.Pod, host node.Info, faults faults, known *podState) (stages.Result, error) {
	result, err := c.stages.Play(ctx, pod, c.network(pod, host))
	if err != nil || !result.Handled {
		return result, err
	}
	known.problems = c.warnInvalid(ctx, pod, faults.problems, known.problems)
	var outcome string
	switch {
	case result.Matched:
	case pod.DeletionTimestamp != nil && len(pod.Finalizers) == 0:
		outcome = "The pod will not be deleted"
	case pod.Status.Phase == corev1.PodPending && pod.DeletionTimestamp == nil:
		outcome = "The pod will not start"
	}
	if outcome != "" && !known.unmatched {
		c.record(ctx, pod, "kwok-controller", event{kind: corev1.EventTypeWarning, reason: stages.ReasonNoStage, message: fmt.Sprintf("%s: %v", outcome, stages.ErrNoStage)})
	}
	known.unmatched = outcome != ""
	return result, nil
}

// network backs the address functions in the templates of pod's Stages.
// For a node that is not managed, they use the pod's own node.
func (c *Controller) network(pod *corev1.Pod, host node.Info) stages.Network {
	named := func(name string) node.Info {
		if name != host.Name {
			if other := c.nodes.Lookup(name); other.Managed() {
				return other
			}
		}
		return host
	}
	network := stages.Network{
		NodeName: host.Name,
		NodeIPs:  func(name string) []netip.Addr { return named(name).Addresses },
		PodIPs:   func(name string) ([]netip.Addr, error) { return c.stagedAddresses(pod, named(name)) },
	}
	if len(host.Addresses) > 0 {
		network.NodeIP = host.Addresses[0]
	}
	return network
}

// stagedAddresses returns the same addresses for a pod on every call.
func (c *Controller) stagedAddresses(pod *corev1.Pod, host node.Info) ([]netip.Addr, error) {
	if held := podIPs(pod); len(held) > 0 || finished(pod) {
		return held, nil
	}
	if pod.Spec.HostNetwork {
		return host.Addresses, nil
	}
	prefixes, err := c.addresses.Allocate(pod.UID, c.nodes.PodAddressWants(host))
	if errors.Is(err, ipam.ErrFull) {
		return nil, fmt.Errorf("no address is free in the node's pod ranges %v", host.PodRanges)
	} else if err != nil {
		return nil, workloop.ErrStale // The event handler has yet to see this pod, or has seen it go.
	}
	return ipam.Addrs(prefixes), nil
}
