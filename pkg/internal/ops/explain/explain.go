package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain/vmodule"
)

// The sources of an Explanation's refusals.
const (
	Recorded   = "recorded"
	Recomputed = "recomputed"
)

// logDelay is how long to wait for a scheduler to log a binding.
const logDelay = 3 * time.Second

// Explanation says why a pod is where it is. Its JSON is public.
type Explanation struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Scheduler string `json:"scheduler"`
	// Node is empty for a pod that is not scheduled.
	Node string `json:"node,omitempty"`
	// Message says why it is not scheduled, usually as the scheduler reports it.
	Message       string    `json:"message,omitempty"`
	DecidedAt     time.Time `json:"decidedAt,omitzero"`
	ExaminedNodes int       `json:"examinedNodes,omitempty"`
	FeasibleNodes int       `json:"feasibleNodes,omitempty"`
	// RefusalsSource is Recorded or Recomputed, or empty if no filter ran.
	RefusalsSource string    `json:"refusalsSource,omitempty"`
	Refusals       []Refusal `json:"refusals"`
	// Scores has the pod's node first, then the best.
	Scores []NodeScore `json:"scores"`
	Notes  []string    `json:"notes,omitempty"`
}

// ClusterState is the input of the scheduler's filter plugins.
type ClusterState struct {
	Nodes      []*corev1.Node
	Pods       []*corev1.Pod
	Namespaces []corev1.Namespace
}

// Filter runs upstream's filters for a pod on every node.
type Filter func(ctx context.Context, pod *corev1.Pod, state ClusterState) ([]Refusal, error)

// Explainer explains the pods of one cluster.
type Explainer struct {
	Client kubernetes.Interface
	Filter Filter
	// Dir is that of the cluster's Store, or empty if it has none.
	Dir string
	// Lead is how far the cluster's time is ahead of real time.
	Lead time.Duration
}

// Pod explains a pod's latest attempt at scheduling.
func (e Explainer) Pod(ctx context.Context, pod *corev1.Pod) (*Explanation, error) {
	result := &Explanation{
		Namespace: pod.Namespace, Name: pod.Name, Scheduler: pod.Spec.SchedulerName, Node: pod.Spec.NodeName,
		Refusals: []Refusal{}, Scores: []NodeScore{},
	}
	if pod.Spec.NodeName == "" {
		result.Message = pendingReason(pod)
	}
	if len(pod.Spec.SchedulingGates) > 0 {
		return result, nil
	}
	decision, err := e.decision(ctx, pod)
	if err != nil {
		return nil, fmt.Errorf("read the scheduler's decisions: %w", err)
	}
	switch {
	case decision != nil:
		result.setDecision(decision)
	case createdWithNodeName(pod):
		result.note("The pod was created with its nodeName, so no scheduler placed it.")
		return result, nil
	case e.Dir == "":
		result.note("For scores, and refusals as the scheduler made them, create the cluster with --explain-scheduling.")
	case pod.Spec.NodeName != "" || scheduled(pod).Status != "":
		result.note(fmt.Sprintf("No decision is on record. Either the pod's scheduler does not log as upstream's does with --vmodule=%s, or newer decisions have pushed it out: at most %d MiB are kept.", vmodule.Scheduler, 2*FileMiB))
	}
	if result.RefusalsSource == "" {
		if err := e.recompute(ctx, pod, result); err != nil {
			return nil, fmt.Errorf("run the filters again: %w", err)
		}
	}
	slices.SortFunc(result.Refusals, largestFirst)
	return result, nil
}

func (x *Explanation) note(text string) { x.Notes = append(x.Notes, text) }

func (x *Explanation) setDecision(decision *Decision) {
	x.DecidedAt, x.ExaminedNodes, x.FeasibleNodes = decision.Time.UTC(), decision.Examined, decision.Feasible
	x.Refusals, x.Scores = append(x.Refusals, decision.Refusals...), append(x.Scores, decision.Scores...)
	if decision.HasRefusals {
		x.RefusalsSource = Recorded
	}
	rank := func(score NodeScore) int {
		if score.Node == decision.Node {
			return 0
		}
		return 1
	}
	slices.SortFunc(x.Scores, func(a, b NodeScore) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Node, b.Node))
	})
	if x.Node == "" && decision.Node != "" {
		if x.Message == notAttemptedMessage(x.Scheduler) {
			x.Message = "Binding is under way, or a Permit plugin holds the pod."
		}
		x.note("The scheduler chose " + decision.Node + ", but has not bound the pod to it.")
	}
	if decision.Feasible == 1 {
		x.note("There are no scores, as the scheduler had only one node to choose from.")
	}
}

// decision returns nil unless the latest record is about this pod, not an earlier one of its name, and matches its node.
func (e Explainer) decision(ctx context.Context, pod *corev1.Pod) (*Decision, error) {
	if e.Dir == "" {
		return nil, nil
	}
	var found *Decision
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		latest, err := Latest(e.Dir, pod.Namespace+"/"+pod.Name)
		if latest != nil && latest.matches(pod) {
			found = latest
		}
		// A scheduler logs a binding only after it has made it.
		justBound := pod.Spec.NodeName != "" && !createdWithNodeName(pod) && (time.Since(scheduled(pod).LastTransitionTime.Time)+e.Lead).Abs() < logDelay
		return found != nil || !justBound, err
	})
	return found, err
}

func (d *Decision) matches(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" && pod.Spec.NodeName != d.Node {
		return false
	}
	if d.UID != "" {
		return d.UID == pod.UID
	}
	// A decision from a log has no UID, and has a node only once the pod is bound.
	return d.Node == pod.Spec.NodeName && !createdWithNodeName(pod) && !d.Time.Before(pod.CreationTimestamp.Time)
}

// scheduled returns the pod's PodScheduled condition, or an empty one.
func scheduled(pod *corev1.Pod) corev1.PodCondition {
	return kubestatus.PodCondition(pod, corev1.PodScheduled)
}

// createdWithNodeName looks for a field manager of spec.nodeName, which a binding does not record.
func createdWithNodeName(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var fields map[string]map[string]json.RawMessage
		return entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && fields["f:spec"]["f:nodeName"] != nil
	})
}

func pendingReason(pod *corev1.Pod) string {
	var gates []string
	for _, gate := range pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	condition := scheduled(pod)
	switch {
	case len(gates) > 0:
		return "No scheduler tries the pod until its scheduling gates are removed: " + strings.Join(gates, ", ")
	case condition.Message == "" || condition.Reason == corev1.PodReasonSchedulingGated:
		return notAttemptedMessage(pod.Spec.SchedulerName)
	case pod.Status.NominatedNodeName != "":
		return condition.Message + " It is nominated for " + pod.Status.NominatedNodeName + "."
	}
	return condition.Message
}

func notAttemptedMessage(scheduler string) string {
	return fmt.Sprintf("No scheduler has reported on the pod. Check that one named %q runs.", scheduler)
}
