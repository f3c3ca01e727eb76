package fault

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Type names a fault, as in --type and in its annotation.
type Type string

// The types that code refers to by name. A row of nodeFaults or podFaults needs no constant.
const (
	Outage             Type = "outage"
	NotReady           Type = "not-ready"
	MemoryPressure     Type = "memory-pressure"
	DiskPressure       Type = "disk-pressure"
	NetworkUnavailable Type = "network-unavailable"
	Reboot             Type = "reboot"
	Crash              Type = "crash"
	OOM                Type = "oom"
)

// NodeFault declares what a fault does to a node.
type NodeFault struct {
	Type Type
	// Help is its line in `kwokctl fault node --help`.
	Help string
	// Silent stops all writes for the node, its Lease and its pods, and its kubelet API stops answering.
	Silent bool
	// NotReady sets the Ready condition to False.
	NotReady bool
	// Duration, if set, is how long the fault lasts when it is given no end.
	Duration time.Duration
	// Pressure is the kubelet's pressure condition that turns True, with Reason and Message.
	Pressure        corev1.NodeConditionType
	Reason, Message string
}

var nodeFaults = []NodeFault{
	{Type: Outage, Help: "Lease, status and pod updates stop; the node controller takes it from there", Silent: true},
	{Type: NotReady, Help: "Ready is False at once, and only pods on the host's network can start", NotReady: true},
	{
		Type: MemoryPressure, Help: "MemoryPressure is True",
		Pressure: corev1.NodeMemoryPressure, Reason: "KubeletHasInsufficientMemory", Message: "kubelet has insufficient memory available",
	},
	{
		Type: DiskPressure, Help: "DiskPressure is True",
		Pressure: corev1.NodeDiskPressure, Reason: "KubeletHasDiskPressure", Message: "kubelet has disk pressure",
	},
	{
		Type: "pid-pressure", Help: "PIDPressure is True",
		Pressure: corev1.NodePIDPressure, Reason: "KubeletHasInsufficientPID", Message: "kubelet has insufficient PID available",
	},
	// These two have more effects, in simulator/node: see underNetworkFault and reboot.
	{Type: NetworkUnavailable, Help: "NetworkUnavailable is True"},
	{Type: Reboot, Help: "Briefly not ready, with a new boot id; containers exit with 255, and restart by their policy", NotReady: true, Duration: 5 * time.Second},
}

// PodFault declares what a fault does to a pod's regular containers.
type PodFault struct {
	Type Type
	// Help is its line in `kwokctl fault pod --help`.
	Help string
	// ExitCode, unless 0, makes them exit, and again after each restart. If two faults set it, the higher code wins.
	ExitCode int32
	// ExitReason replaces the usual reason, Error.
	ExitReason string
	// NotReady fails their readiness probes.
	NotReady bool
}

var podFaults = []PodFault{
	{Type: Crash, Help: "The containers exit with code 1, and again after each restart", ExitCode: 1},
	{Type: OOM, Help: "The same, as OOMKilled with code 137", ExitCode: 137, ExitReason: "OOMKilled"},
	{Type: NotReady, Help: "The containers run but are not ready", NotReady: true},
}

// These lists follow from the tables, and are in their order. Callers must not change them.
var (
	// SilentTypes stop a node's heartbeats.
	SilentTypes = nodeTypes(func(f NodeFault) bool { return f.Silent })
	// NotReadyTypes make a node report that it is not Ready.
	NotReadyTypes = nodeTypes(func(f NodeFault) bool { return f.NotReady })
	// DownTypes do either.
	DownTypes = nodeTypes(func(f NodeFault) bool { return f.Silent || f.NotReady })
	// EvictingTypes are the DownTypes that do not end by themselves, and so get a node's pods evicted.
	EvictingTypes = nodeTypes(func(f NodeFault) bool { return (f.Silent || f.NotReady) && f.Duration == 0 })

	allNodeTypes = nodeTypes(func(NodeFault) bool { return true })
)

func nodeTypes(keep func(NodeFault) bool) (types []Type) {
	for _, f := range nodeFaults {
		if keep(f) {
			types = append(types, f.Type)
		}
	}
	return types
}

// NodeTypes lists the faults that a node can have.
func NodeTypes() []Type { return slices.Clone(allNodeTypes) }

// PodTypes lists the faults that a pod can have.
func PodTypes() []Type {
	types := make([]Type, len(podFaults))
	for i, f := range podFaults {
		types[i] = f.Type
	}
	return types
}

// OnNode returns what the fault does to a node. It is zero for a fault that nodes cannot have.
func (t Type) OnNode() NodeFault {
	if i := slices.Index(allNodeTypes, t); i >= 0 {
		return nodeFaults[i]
	}
	return NodeFault{}
}

// OnPod returns what the fault does to a pod. It is zero for a fault that pods cannot have.
func (t Type) OnPod() PodFault {
	if i := slices.IndexFunc(podFaults, func(f PodFault) bool { return f.Type == t }); i >= 0 {
		return podFaults[i]
	}
	return PodFault{}
}

// Message is the text of a condition or a container exit that the fault caused.
func (t Type) Message() string { return MessagePrefix + string(t) }

// MessagePrefix starts every Message.
const MessagePrefix = "simulated fault: "

// NodeHelp describes the node faults for a command's help. Each line starts with a newline.
func NodeHelp() (text string) {
	for _, f := range nodeFaults {
		text += fmt.Sprintf("\n  %-20s %s", f.Type, f.Help)
	}
	return text
}

// PodHelp is NodeHelp for the pod faults.
func PodHelp() (text string) {
	for _, f := range podFaults {
		text += fmt.Sprintf("\n  %-11s %s", f.Type, f.Help)
	}
	return text
}
