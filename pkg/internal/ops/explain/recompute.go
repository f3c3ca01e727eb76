package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// recompute runs the filters on the current cluster, without the nodes and pods that were added after the pod was bound.
func (e Explainer) recompute(ctx context.Context, pod *corev1.Pod, result *Explanation) error {
	state, err := e.clusterState(ctx, pod)
	if err != nil {
		return err
	}
	unbound := pod.DeepCopy()
	unbound.Spec.NodeName = ""
	refusals, err := e.Filter(ctx, unbound, state)
	if err != nil {
		return err
	}
	// A node that the scheduler is known to have accepted is not reported as refused.
	passed := map[string]bool{pod.Spec.NodeName: true}
	for _, score := range result.Scores {
		passed[score.Node] = true
	}
	for _, refusal := range refusals {
		named := len(refusal.Nodes)
		refusal.Nodes = slices.DeleteFunc(refusal.Nodes, func(node string) bool { return passed[node] })
		if refusal.Count -= named - len(refusal.Nodes); refusal.Count > 0 {
			result.Refusals = append(result.Refusals, refusal)
		}
	}
	result.addUnattributed(state.Nodes, passed)
	result.RefusalsSource = Recomputed
	result.note("The refusals were worked out just now, by upstream's default filters, less those for volumes and devices.")
	return nil
}

// addUnattributed names the nodes that the scheduler must have refused, though
// no default filter does. That is known only if it looked at every node.
func (x *Explanation) addUnattributed(nodes []*corev1.Node, passed map[string]bool) {
	noneFit := strings.HasPrefix(x.Message, fmt.Sprintf("0/%d nodes are available", len(nodes)))
	allKnown := x.ExaminedNodes == len(nodes) && x.FeasibleNodes == len(passed)
	if !noneFit && !allKnown {
		return
	}
	causes := map[string]Cause{}
	for _, node := range nodes {
		if !passed[node.Name] {
			causes[node.Name] = Cause{Plugin: "(unknown)", Reason: "refused by another plugin or an extender"}
		}
	}
	for _, refusal := range x.Refusals {
		if len(refusal.Nodes) == 0 {
			return // This refusal covers nodes that it does not name.
		}
		for _, node := range refusal.Nodes {
			delete(causes, node)
		}
	}
	x.Refusals = append(x.Refusals, Group(causes)...)
}

func (e Explainer) clusterState(ctx context.Context, pod *corev1.Pod) (ClusterState, error) {
	core := e.Client.CoreV1()
	nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return ClusterState{}, err
	}
	pods, err := core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return ClusterState{}, err
	}
	namespaces, err := core.Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return ClusterState{}, err
	}
	boundAt := scheduled(pod).LastTransitionTime
	later := func(at metav1.Time) bool {
		return pod.Spec.NodeName != "" && !boundAt.IsZero() && at.After(boundAt.Time)
	}
	state := ClusterState{Namespaces: namespaces.Items}
	present := map[string]bool{}
	for index := range nodes.Items {
		if node := &nodes.Items[index]; !later(node.CreationTimestamp) {
			state.Nodes, present[node.Name] = append(state.Nodes, node), true
		}
	}
	for index := range pods.Items {
		if other := &pods.Items[index]; other.UID != pod.UID && present[other.Spec.NodeName] && !later(scheduled(other).LastTransitionTime) {
			state.Pods = append(state.Pods, other)
		}
	}
	return state, nil
}
