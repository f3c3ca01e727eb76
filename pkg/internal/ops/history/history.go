// Package history turns the changes of pods, Jobs, nodes and autoscalers into waits, utilization and cost.
// It has no clock and does no I/O: each change comes with its time. The JSON tags of History are the
// output of `report -o json`.
package history

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The limits that keep a history small, however long the cluster runs.
const (
	maxNamespacesOrQueues = 200
	maxNodeGroups         = 1000
	maxResources          = 32
	maxAutoscalers        = 100
)

// Names in a breakdown that no namespace or label can have.
const (
	// None stands for the nodes that lack the label.
	None = "(none)"
	// Other stands for all names past the limit.
	Other = "(other)"
)

// History is what has happened in a cluster, deleted objects included.
type History struct {
	// Since is when the history began, and Seconds how long the cluster has run since then.
	Since   time.Time `json:"since"`
	Seconds float64   `json:"seconds"`

	Waits
	ByNamespace map[string]Waits `json:"byNamespace"`
	ByQueue     map[string]Waits `json:"byQueue"`

	// Utilization is requested over allocatable, each summed over time.
	Utilization map[corev1.ResourceName]float64 `json:"utilization"`

	NodeUse
	ByFleet        map[string]NodeUse `json:"byFleet"`
	ByInstanceType map[string]NodeUse `json:"byInstanceType"`
	// UnpricedNodes counts the nodes that have no price, or had none when they were deleted.
	UnpricedNodes int `json:"unpricedNodes"`

	// MakespanSeconds runs from the first Job's creation to the last one's end. It is null until a Job has ended.
	MakespanSeconds *float64 `json:"makespanSeconds"`
	// Preemptions and Evictions count pods.
	Preemptions int `json:"preemptions"`
	Evictions   int `json:"evictions"`
	// UnfinishedJobs includes those that were deleted before their end.
	UnfinishedJobs int `json:"unfinishedJobs"`

	Series Series `json:"series"`
}

// Waits each begin with an object's creation.
type Waits struct {
	// JobWait ends when the Job's first pod runs.
	JobWait Durations `json:"jobWaitSeconds"`
	// JobCompletion ends when the Job is Complete or Failed.
	JobCompletion Durations `json:"jobCompletionSeconds"`
	// PodPending ends when the pod runs.
	PodPending Durations `json:"podPendingSeconds"`
}

// Durations are in seconds, with percentiles by nearest rank. With a Count of 0 they are
// null, so that a check of a threshold cannot pass without data.
type Durations struct {
	Count int      `json:"count"`
	P50   *float64 `json:"p50"`
	P90   *float64 `json:"p90"`
	P99   *float64 `json:"p99"`
	Max   *float64 `json:"max"`
	Mean  *float64 `json:"mean"`
}

// NodeUse is how long nodes have existed, and the cost of that at their prices.
type NodeUse struct {
	NodeHours float64 `json:"nodeHours"`
	Cost      float64 `json:"cost"`
}

// Series hold the mean of each step, from the start of the history. The last step may be shorter.
type Series struct {
	StepSeconds float64                           `json:"stepSeconds"`
	PendingPods []float64                         `json:"pendingPods"`
	RunningPods []float64                         `json:"runningPods"`
	Nodes       []float64                         `json:"nodes"`
	Utilization map[corev1.ResourceName][]float64 `json:"utilization"`
	// HPAReplicas is by NAMESPACE/NAME.
	HPAReplicas map[string][]float64 `json:"hpaReplicas"`
}
