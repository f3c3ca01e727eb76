// Package daemonapi is the private API between the command line and a cluster's
// daemon: its messages and its client. It runs over mutual TLS. A daemon is
// stopped by signal and not through this API, so any version can stop any other.
package daemonapi

import (
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
)

// DaemonCommand is the hidden command by which kwokctl becomes a cluster's daemon. Its arguments
// are the cluster's directory, a Handover as JSON and, inside a container, the ports as JSON.
const DaemonCommand = "daemon"

// RecoverCommand is the hidden command that restarts a cluster after its daemon has crashed. Its argument is the cluster's directory.
const RecoverCommand = "recover"

// The routes.
const (
	// StatusRoute answers with a Status, after running every health check.
	StatusRoute = "/v1/status"
	// ReadyRoute answers once the daemon's start has succeeded.
	ReadyRoute = "/v1/ready"
	// StartRoute starts every component that is stopped.
	StartRoute = "/v1/start"
	// PodTimesRoute answers with PodTimes.
	PodTimesRoute = "/v1/pod-times"
	// HistoryRoute answers with a history.Summary.
	HistoryRoute = "/v1/history"
	// CPUProfileRoute answers with a pprof profile of the query's "duration".
	CPUProfileRoute = "/v1/profiles/cpu"
	// HeapProfileRoute answers with a pprof profile of the heap.
	HeapProfileRoute = "/v1/profiles/heap"
	// ListenersRoute is followed by a component's name, and answers with Listeners.
	ListenersRoute = "/v1/listeners/"
	// ComponentRoute is followed by a component's name and an Action, and answers with a Result.
	ComponentRoute = "/v1/components/"
)

// Info is the content of the file that says how to reach a daemon.
type Info struct {
	Address string `json:"address"`
	Version string `json:"version"`
	// Etcd is the URL of the cluster's etcd, whose port may differ at each start.
	Etcd string `json:"etcd"`
}

// The states of a component and of a cluster.
const (
	Ready    = "Ready"
	NotReady = "NotReady"
	Stopped  = "Stopped"
	Unknown  = "Unknown"
)

// Where a component runs.
const (
	Embedded = "embedded"
	Child    = "child"
)

// Status is the state of every component, in the plan's order.
type Status struct {
	Components []Component `json:"components"`
}

// Component is the state of one component. It is also the output of `get components -o json`.
type Component struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Version string `json:"version"`
	Source  string `json:"source"`
	// Path is its executable, unless that is kwokctl itself.
	Path string `json:"path,omitempty"`
	// OutOfPolicy says which rule of the skew policy its version breaks.
	OutOfPolicy string `json:"outOfPolicy,omitempty"`
	// Mode is Embedded or Child while the component runs.
	Mode      string    `json:"mode,omitempty"`
	PID       int       `json:"pid,omitempty"`
	Restarts  int       `json:"restarts"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Message says why it is not Ready, or why it is a child.
	Message string `json:"message,omitempty"`
	// Nodes and LastSync are set for kwok-controller.
	Nodes    *int      `json:"nodes,omitempty"`
	LastSync time.Time `json:"lastSync,omitzero"`
}

// Running reports whether the component has a process, healthy or not.
func (c Component) Running() bool { return c.PID != 0 }

// PodTimes holds when each pod was created, scheduled and ready. It is empty while the simulator is stopped.
type PodTimes []podtimes.Times

// Listeners are the ports on which a component listens now.
type Listeners []Listener

// Listener is one of a component's ports.
type Listener struct {
	// Name and Usual are the port's name and container port in kwok.
	Name  string `json:"name"`
	Usual uint32 `json:"usual"`
	// Address is where this machine reaches it.
	Address string `json:"address"`
}

// Action is what can be done to one component.
type Action string

// The actions.
const (
	Start   Action = "start"
	Stop    Action = "stop"
	Restart Action = "restart"
)

// Result is the answer to an Action.
type Result struct {
	// Handover is set when the action needs a new daemon, which the caller
	// starts with it. Nothing has been done yet.
	Handover *Handover `json:"handover,omitempty"`
}

// Handover is the state that a daemon passes to the one that replaces it.
type Handover struct {
	// Stopped components are not started.
	Stopped []string `json:"stopped,omitempty"`
	// Starts counts each component's earlier starts.
	Starts map[string]int `json:"starts,omitempty"`
	// RestorePort is set for a daemon that runs only to restore a snapshot. Its API server listens there.
	RestorePort uint32 `json:"restorePort,omitempty"`
	// Crashes counts the daemons in a row that have ended with a fatal error.
	Crashes int `json:"crashes,omitempty"`
}
