// Package readiness reports whether a cluster's workloads are ready or complete, and if not,
// why. It uses only the Kubernetes API, so it works on any cluster.
package readiness

import (
	"fmt"
	"path"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

// State is the overall result.
type State string

const (
	// Ready means that every workload is rolled out and every Job is complete.
	Ready State = "Ready"
	// Stuck means that some are not done yet.
	Stuck State = "Stuck"
	// Failed means that a Job or a bare pod has failed permanently.
	Failed State = "Failed"
)

// Verdict is the state of the workloads at one time. Each string in it is printable, and on one line.
type Verdict struct {
	State State `json:"state"`
	// Workloads counts what was judged, bare pods included; Done those that are rolled out or complete.
	Workloads int `json:"workloads"`
	Done      int `json:"done"`
	// Causes has failures first, and then the largest first.
	Causes []Cause `json:"causes"`
	// Stuck has every workload that is not done, failed ones first.
	Stuck []Workload `json:"stuck"`
	// Notes add context to the causes, as in "2 of 5 nodes are not Ready".
	Notes []string `json:"notes,omitempty"`
}

// Cause is one thing that holds up pods, or whole workloads.
type Cause struct {
	Reason Reason `json:"reason"`
	// Count is a number of objects of Kind, which is Pod or a workload's.
	Count int    `json:"count"`
	Kind  string `json:"kind"`
	// Summary is what they share, as in "insufficient nvidia.com/gpu".
	Summary string `json:"summary"`
	// Example is NAMESPACE/NAME of one of the pods, if any exists.
	Example string `json:"example,omitempty"`
	// Message is what the cluster says of one of the objects.
	Message string `json:"message,omitempty"`
	// Log has the last lines of the example's Container, if that really ran and has crashed.
	Container string   `json:"container,omitempty"`
	Log       []string `json:"log,omitempty"`
	// Workloads has all that are affected, as in "Deployment default/web".
	Workloads []string `json:"workloads"`
}

// String is a line such as "412 pods: insufficient nvidia.com/gpu".
func (c Cause) String() string {
	noun := c.Kind
	if noun == kindPod {
		noun = "pod"
	}
	return ui.Count(c.Count, noun) + ": " + c.Summary
}

// Workload is a Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, custom workload, bare pod,
// APIService, NodeFleet or object of a Goal that is not done.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Ready of Wanted pods are ready, or for a Job have succeeded.
	Ready  int  `json:"ready"`
	Wanted int  `json:"wanted"`
	Failed bool `json:"failed,omitempty"`
	// Causes are summaries of the verdict's causes.
	Causes []string `json:"causes"`
}

// String is as in "Deployment default/web".
func (w Workload) String() string { return w.Kind + " " + path.Join(w.Namespace, w.Name) }

// Reason is a class of causes, for programs to test.
type Reason string

// The reasons. docs/reference/diagnosis.md describes them.
const (
	JobFailed       Reason = "JobFailed"
	PodFailed       Reason = "PodFailed"
	NotCreated      Reason = "NotCreated"
	SchedulingGated Reason = "SchedulingGated"
	Unschedulable   Reason = "Unschedulable"
	NotScheduled    Reason = "NotScheduled"
	UnboundClaim    Reason = "UnboundClaim"
	NodeNotReady    Reason = "NodeNotReady"
	ImagePull       Reason = "ImagePull"
	CrashLoop       Reason = "CrashLoop"
	MissingConfig   Reason = "MissingConfig"
	NotStarted      Reason = "NotStarted"
	NotReady        Reason = "NotReady"
	Paused          Reason = "Paused"
	Suspended       Reason = "Suspended"
	NotObserved     Reason = "NotObserved"
	InProgress      Reason = "InProgress"
	APIUnavailable  Reason = "APIUnavailable"
	ConditionNotMet Reason = "ConditionNotMet"
	NotFound        Reason = "NotFound"
)

// Headline is the verdict in one sentence.
func (v Verdict) Headline() string {
	switch {
	case v.Workloads == 0 && v.State == Ready:
		return "Ready: there are no workloads"
	case v.Workloads == 0:
		return "Stuck: no workload matches the selector"
	}
	return fmt.Sprintf("%s: %d of %s done", v.State, v.Done, ui.Count(v.Workloads, "workload"))
}

// These keep the text to a screen or two.
const (
	causesShown    = 20
	workloadsShown = 3
)

// Lines returns the verdict as text: the headline, and each cause with its details indented.
func (v Verdict) Lines() []string {
	lines := []string{v.Headline()}
	for _, cause := range v.Causes[:min(len(v.Causes), causesShown)] {
		names := strings.Join(cause.Workloads[:min(len(cause.Workloads), workloadsShown)], ", ")
		if more := len(cause.Workloads) - workloadsShown; more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		lines = append(lines, cause.String(), "  "+names)
		switch {
		case cause.Message == "":
		case cause.Example == "" || names == kindPod+" "+cause.Example:
			// The cluster's text never starts a line, where a CI runner would look for commands.
			lines = append(lines, "  message: "+cause.Message)
		default:
			lines = append(lines, "  pod "+cause.Example+": "+cause.Message)
		}
		lines = append(lines, cause.logLines()...)
	}
	if more := len(v.Causes) - causesShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %s; -o json lists them all", ui.Count(more, "more cause")))
	}
	for _, note := range v.Notes {
		lines = append(lines, "Note: "+note)
	}
	return lines
}
