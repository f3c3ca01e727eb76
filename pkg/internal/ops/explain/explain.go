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
)

// The sources of an Explanation's refusals.
const (
	Recorded   = "recorded"
	Recomputed = "recomputed"
)

// logDelay is how long after a binding its line in a scheduler's log is waited for.
const logDelay = 3 * time.Second

// Explanation says why a pod is where it is. Its JSON is public.
type Explanation struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Scheduler string `json:"scheduler"`
	// Node is empty for a pod that has not landed.
	Node string `json:"node,omitempty"`
	// Message says why not, most often in the scheduler's words.
	Message       string    `json:"message,omitempty"`
	DecidedAt     time.Time `json:"decidedAt,omitzero"`
	ExaminedNodes int       `json:"examinedNodes,omitempty"`
	FeasibleNodes int       `json:"feasibleNodes,omitempty"`
	// RefusalsSource is Recorded or Recomputed, or empty if no filter had a say.
	RefusalsSource string    `json:"refusalsSource,omitempty"`
	Refusals       []Refusal `json:"refusals"`
	// Scores has the pod's node first, then the best.
	Scores []NodeScore `json:"scores"`
	Notes  []string    `json:"notes,omitempty"`
}

// World is what filters look at.
type World struct {
	Nodes      []*corev1.Node
	Pods       []*corev1.Pod
	Namespaces []corev1.Namespace
}

// Filter runs upstream's filters for a pod on every node.
type Filter func(ctx context.Context, pod *corev1.Pod, world World) ([]Refusal, error)

// Explainer explains the pods of one cluster.
type Explainer struct {
	Client kubernetes.Interface
	Filter Filter
	// Dir is that of the cluster's Store, or empty if it has none.
	Dir string
}

// Pod explains a pod's latest attempt at scheduling.
func (e Explainer) Pod(ctx context.Context, pod *corev1.Pod) (*Explanation, error) {
	result := &Explanation{
		Namespace: pod.Namespace, Name: pod.Name, Scheduler: pod.Spec.SchedulerName, Node: pod.Spec.NodeName,
		Refusals: []Refusal{}, Scores: []NodeScore{},
	}
	if pod.Spec.NodeName == "" {
		result.Message = whyPending(pod)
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
		result.adopt(decision)
	case bornBound(pod):
		result.note("The pod was created with its nodeName, so no scheduler placed it.")
		return result, nil
	case e.Dir == "":
		result.note("For scores, and refusals as the scheduler made them, create the cluster with --explain-scheduling.")
	case pod.Spec.NodeName != "" || scheduled(pod).Status != "":
		result.note(fmt.Sprintf("No decision is on record. Either the pod's scheduler does not log as upstream's does with --vmodule=%s, or newer decisions have pushed it out: at most %d MiB are kept.", VModule, 2*FileMiB))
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

func (x *Explanation) adopt(decision *Decision) {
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
		if x.Message == untried(x.Scheduler) {
			x.Message = "Binding is under way, or a Permit plugin holds the pod."
		}
		x.note("The scheduler chose " + decision.Node + ", but has not bound the pod to it.")
	}
	if decision.Feasible == 1 {
		x.note("There are no scores, as the scheduler had only one node to choose from.")
	}
}

// decision returns nil unless the latest record is about this very pod and agrees with where it is.
func (e Explainer) decision(ctx context.Context, pod *corev1.Pod) (*Decision, error) {
	if e.Dir == "" {
		return nil, nil
	}
	var found *Decision
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		latest, err := Latest(e.Dir, pod.Namespace+"/"+pod.Name)
		if latest != nil && latest.concerns(pod) {
			found = latest
		}
		// A scheduler logs a binding only after it has made it.
		justBound := pod.Spec.NodeName != "" && !bornBound(pod) && time.Since(scheduled(pod).LastTransitionTime.Time).Abs() < logDelay
		return found != nil || !justBound, err
	})
	return found, err
}

func (d *Decision) concerns(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" && pod.Spec.NodeName != d.Node {
		return false
	}
	if d.UID != "" {
		return d.UID == pod.UID
	}
	// A log names no UID, and holds a node only once a pod is bound to it.
	return d.Node == pod.Spec.NodeName && !bornBound(pod) && !d.Time.Before(pod.CreationTimestamp.Time)
}

// scheduled is the pod's PodScheduled condition, or an empty one.
func scheduled(pod *corev1.Pod) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// bornBound relies on a binding leaving no managed field.
func bornBound(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var fields map[string]map[string]json.RawMessage
		return entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && fields["f:spec"]["f:nodeName"] != nil
	})
}

func whyPending(pod *corev1.Pod) string {
	var gates []string
	for _, gate := range pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	condition := scheduled(pod)
	switch {
	case len(gates) > 0:
		return "No scheduler tries the pod until its scheduling gates are removed: " + strings.Join(gates, ", ")
	case condition.Message == "" || condition.Reason == corev1.PodReasonSchedulingGated:
		return untried(pod.Spec.SchedulerName)
	case pod.Status.NominatedNodeName != "":
		return condition.Message + " It is nominated for " + pod.Status.NominatedNodeName + "."
	}
	return condition.Message
}

func untried(scheduler string) string {
	return fmt.Sprintf("No scheduler has reported on the pod. Check that one named %q runs.", scheduler)
}
