// Package podruntime is the interface between the simulator and the containers that really run.
// It has only types, so a program that runs no container links no runtime.
package podruntime

import (
	"context"
	"io"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Runtime runs containers for the pod state machine, which decides when each starts and stops. No method blocks.
type Runtime interface {
	// Runs reports whether the containers of an image run.
	Runs(image string) bool
	// Attach comes before the methods below, at each start of the simulator. It sets the function that
	// is called when a pod's State changes, and removes every pod but the existing ones, with its files.
	Attach(changed func(types.NamespacedName), existing map[types.UID]types.NamespacedName)
	// State returns what is known of a pod. It is zero before the pod's first Sync.
	State(pod types.UID) State
	// Sync makes a pod's processes match wanted, and kills those that are not in it.
	Sync(pod *corev1.Pod, wanted Wanted)
	// Disconnect cuts a pod off from the network until its next Sync.
	Disconnect(pod types.UID)
	// Prune kills the processes and deletes the files of the pod of that name, unless it has the current UID.
	Prune(pod types.NamespacedName, current types.UID)
}

// Wanted is what the state machine wants of one pod.
type Wanted struct {
	// Sandbox is true while the pod needs its network and volumes.
	Sandbox bool
	// Containers are those that are to start or go on running, by name.
	Containers map[string]WantedRun
}

// WantedRun is one run of a container.
type WantedRun struct {
	// Attempt is the run's restart count.
	Attempt int32
	// StopBy, unless zero, asks for the preStop hook and the stop signal now, and for SIGKILL at that time.
	StopBy time.Time
}

// State is what a Runtime knows of one pod.
type State struct {
	// Ready is true while the pod has its network and volumes. Problem may say why it has not.
	Ready   bool
	Problem Problem
	// Containers has the latest run of each, by name.
	Containers map[string]Run
}

// Problem is a kubelet's reason and message. The zero value is none.
type Problem struct{ Reason, Message string }

// Run is the state of one run of a container.
type Run struct {
	Attempt int32
	// StartedAt is zero until the process has started, or has failed to. Waiting may say why.
	StartedAt time.Time
	Waiting   Problem
	ImageID   string
	// Started and Ready are the results of the postStart hook and the probes.
	Started, Ready bool
	// Exit is nil until the process has ended.
	Exit *Exit
}

// Exit is how a run ended.
type Exit struct {
	Code int32
	// Reason is empty for the usual reason of Code.
	Reason, Message string
	At              time.Time
	// Unhealthy is true if the container was stopped because a probe or hook failed.
	Unhealthy bool
}

// Containers gives the kubelet API access to the containers that run.
type Containers interface {
	// Runs reports whether the containers of an image run.
	Runs(image string) bool
	// LogFile is the path of one run's log, in CRI format. Only the last two runs have one.
	LogFile(pod types.UID, container string, attempt int32) string
	// Exec runs a program in a container, and returns its exit code. It kills the program when ctx ends.
	Exec(ctx context.Context, pod types.UID, container string, args []string, streams Streams) (int, error)
	// AttachTo connects streams to a container's first process, until that or ctx ends.
	AttachTo(ctx context.Context, pod types.UID, container string, streams Streams) error
	// DialPod connects to a port on a pod's loopback.
	DialPod(ctx context.Context, pod types.UID, port uint16) (net.Conn, error)
	// Usage returns the cpu and memory that a container uses now, or false if it does not run.
	Usage(pod types.UID, container string) (corev1.ResourceList, bool)
}

// Streams are a client's side of an exec or attach. Any of them may be nil.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Terminal       bool
	// NextSize blocks until the client's terminal has a new size, and is false once there will be none.
	NextSize func() (width, height uint16, more bool)
}
