// Package report describes a cluster, ours or any other, as data and as one
// HTML page, and compares saved reports. It only reads. The JSON tags are the output of `report -o json`.
package report

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
)

// Report is the state of a cluster at one moment.
type Report struct {
	Cluster           string    `json:"cluster"`
	GeneratedAt       time.Time `json:"generatedAt"`
	KwokctlVersion    string    `json:"kwokctlVersion"`
	KubernetesVersion string    `json:"kubernetesVersion"`

	Verdict readiness.Verdict `json:"verdict"`
	Totals  Totals            `json:"totals"`
	// Notes say what could not be read.
	Notes      []string    `json:"notes"`
	Components []Component `json:"components"`
	// SkippedWebhooks are the calls that --unserved-webhooks skip has answered.
	SkippedWebhooks []SkippedWebhook `json:"skippedWebhooks"`
	// Resources are summed over the nodes that are Ready.
	Resources map[corev1.ResourceName]Usage `json:"resources"`
	Latency   Latency                       `json:"latency"`
	Timeline  []Sample                      `json:"timeline"`
	// History is nil unless the cluster is ours.
	History *history.History `json:"history,omitempty"`
	// Warnings are the warning events, the most frequent first.
	Warnings []Warning `json:"warnings"`
	Nodes    []Node    `json:"nodes"`
	Pods     []Pod     `json:"pods"`
}

// Totals count what exists.
type Totals struct {
	Nodes      int `json:"nodes"`
	ReadyNodes int `json:"readyNodes"`
	Pods       int `json:"pods"`
	ReadyPods  int `json:"readyPods"`
	// UnscheduledPods wait for a node.
	UnscheduledPods int `json:"unscheduledPods"`
	SucceededPods   int `json:"succeededPods"`
	FailedPods      int `json:"failedPods"`
	// WarningEvents counts every repetition.
	WarningEvents int `json:"warningEvents"`
}

// Component is a part of the control plane, or all kubelets of one version.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Count   int    `json:"count"`
	// The rest is known only for the components of our own clusters.
	Status   string `json:"status,omitempty"`
	Source   string `json:"source,omitempty"`
	Restarts int    `json:"restarts,omitempty"`
	Message  string `json:"message,omitempty"`
}

// SkippedWebhook counts the calls to one path of a Service that the webhook stub has answered.
type SkippedWebhook struct {
	// Service is NAMESPACE/NAME.
	Service string `json:"service"`
	Path    string `json:"path"`
	// Webhooks are the names of the webhooks that call that path.
	Webhooks []string `json:"webhooks"`
	// APIService is the name of the aggregated API at that path, which is answered as empty.
	APIService string `json:"apiService,omitempty"`
	Calls      int    `json:"calls"`
}

// Usage is in a resource's base unit: cores, bytes or a count.
type Usage struct {
	Requested   float64 `json:"requested"`
	Allocatable float64 `json:"allocatable"`
}

// Node is a node, and what its unfinished pods request.
type Node struct {
	Name     string `json:"name"`
	Zone     string `json:"zone,omitempty"`
	Ready    bool   `json:"ready"`
	Cordoned bool   `json:"cordoned,omitempty"`
	// Share is the requested part of the resource that is Fullest, where 1 is all of it.
	Share     float64                       `json:"share"`
	Fullest   corev1.ResourceName           `json:"fullest,omitempty"`
	Resources map[corev1.ResourceName]Usage `json:"resources"`
}

// Pod is a pod's node, state and times.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Owner is its controller, as in "ReplicaSet/web-5d8f".
	Owner string          `json:"owner,omitempty"`
	Node  string          `json:"node,omitempty"`
	Zone  string          `json:"zone,omitempty"`
	Phase corev1.PodPhase `json:"phase"`
	Ready bool            `json:"ready"`
	Times
}

// Clock says where times come from.
type Clock string

// The clocks.
const (
	// SimulatorClock has microseconds, and remembers deleted pods.
	SimulatorClock Clock = "simulator"
	// APIClock is the timestamps in the pods that exist, in whole seconds.
	APIClock Clock = "api"
)

// Times are when a pod reached each state. They are zero for a state that it has not reached.
type Times struct {
	Clock       Clock     `json:"clock"`
	CreatedAt   time.Time `json:"createdAt"`
	ScheduledAt time.Time `json:"scheduledAt,omitzero"`
	ReadyAt     time.Time `json:"readyAt,omitzero"`

	// prebound pods were created with a nodeName, so they do not count towards scheduling latency.
	prebound bool
}

// Latency is how long pods took, all by one clock.
type Latency struct {
	Clock Clock `json:"clock"`
	// Scheduling is from created to scheduled, Start from there to ready, and Total is both.
	Scheduling Percentiles `json:"scheduling"`
	Start      Percentiles `json:"start"`
	Total      Percentiles `json:"total"`
}

// Percentiles are in seconds, by nearest rank. With no Pods they are null, so
// that a check of a threshold cannot pass without data.
type Percentiles struct {
	Pods int      `json:"pods"`
	P50  *float64 `json:"p50"`
	P90  *float64 `json:"p90"`
	P99  *float64 `json:"p99"`
	Max  *float64 `json:"max"`
}

// Sample counts the pods that had been created, scheduled and ready by a time.
type Sample struct {
	Time      time.Time `json:"time"`
	Created   int       `json:"created"`
	Scheduled int       `json:"scheduled"`
	Ready     int       `json:"ready"`
}

// Warning groups the warning events with the same reason, kind and message pattern.
type Warning struct {
	Reason  string `json:"reason"`
	Kind    string `json:"kind"`
	Count   int    `json:"count"`
	Objects int    `json:"objects"`
	// LastSeen, Object and Message are those of the latest.
	LastSeen time.Time `json:"lastSeen"`
	Object   string    `json:"object"`
	Message  string    `json:"message"`
}
