// Package node updates Nodes as their kubelets would, applies NodeRules
// and faults to them, and tells the rest of the simulator about them.
package node

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

// fullPoolRetry is how often a node retries when no address or range was free.
const fullPoolRetry = time.Second

// externalRangeTimeout is how long a new node reports nothing while it waits for the controller
// manager's pod range. Reporting NotReady at once would get every new node tainted.
const externalRangeTimeout = 30 * time.Second

// Settings are the same for all nodes.
type Settings struct {
	Scope          Scope
	KubeletVersion string
	KubeletPort    int32
	Endpoint       Endpoint
	// ExternalCluster is set in a cluster that kwokctl did not create, where another controller owns spec.podCIDR.
	ExternalCluster bool
	// ExternalRanges says that the controller manager gives nodes their pod ranges.
	ExternalRanges bool
	// Workers is the number of nodes that are synced at once, or 0 for the default.
	Workers int
	// NodeCIDRs and PodCIDRs are masked, and at most one per family.
	NodeCIDRs, PodCIDRs []netip.Prefix
	StatusSlots         workloop.Slots
	// Share is nil unless replicas share the nodes.
	Share *shard.Share
	// Strict also records the events of a new node, and NoEvents records none of a kubelet's.
	Strict, NoEvents bool
	// Driver, unless empty, is the CSI driver whose volumes are attached to the nodes.
	Driver string
}

// Network is the outcome of allocating for a node.
type Network struct {
	// Addresses are for a node that has no InternalIP.
	Addresses []netip.Addr
	// Problem, if set, says what could not be allocated. It keeps the node from being Ready.
	Problem string
	// AwaitsRanges is true if the controller manager has yet to give the node its pod ranges.
	AwaitsRanges bool
}

// part is what a write changes. Every write also stores labels and annotations.
type part int

const (
	partNone part = iota
	partMetadata
	partSpec
	partStatus
)

// step is the next write to a node. Only a write of the spec may need
// a second one, and the node is consistent even if that is never made.
type step struct {
	part part
	node *corev1.Node
	// wake is when the node next changes without an event. It is zero for never.
	wake    time.Time
	outcome rule.Outcome
	// invalid names the annotations that are ignored because of their values.
	invalid error
	network Network
	// retainted is true if a rule needs the spec to be written.
	retainted bool
	// staged is true if Stages write the status, and unmatched if none of them matches a new node.
	staged, unmatched bool
}

func (s *step) wakeAt(at time.Time) {
	if !at.IsZero() && (s.wake.IsZero() || at.Before(s.wake)) {
		s.wake = at
	}
}

// planner decides what to write. Its only state is the allocated addresses.
type planner struct {
	settings     Settings
	allocate     func(*corev1.Node) (Network, []netip.Prefix, error)
	statusWriter statusWriter
	workload     workload
	// sharesIDs is true if another node has the same machine id.
	sharesIDs bool
}

// draft is a node being edited, with its record. Its labels and annotations are copies. All
// other fields, also the record's, are shared with the cache: replace them, do not modify them.
type draft struct {
	corev1.Node
	record record
}

func newDraft(node *corev1.Node, record record) *draft {
	d := &draft{Node: *node, record: record}
	d.Labels, d.Annotations = map[string]string{}, map[string]string{}
	maps.Copy(d.Labels, node.Labels)
	maps.Copy(d.Annotations, node.Annotations)
	return d
}

func (d *draft) finish() *corev1.Node {
	d.record.writeTo(&d.Node)
	return &d.Node
}

// next returns the step that node needs at now. It fails only if allocate does.
func (p planner) next(node *corev1.Node, rules rule.Set, now time.Time) (step, error) {
	var next step
	object := newDraft(node, readRecord(node))
	if object.record.UID != node.UID {
		object.register(p.sharesIDs)
	}
	if p.settings.Driver != "" {
		object.announceDriver(p.settings.Driver)
	}
	var fields rule.Fields
	fields, next.outcome = rules.For(object.ownLabels(), object.annotationBudget())
	object.applyMetadata(fields)
	next.retainted = object.applyTaints(fields)
	faults, faultErr := object.advanceFaults(now)
	if _, set := faults[fault.MemoryPressure]; p.workload.memoryPressure && !set {
		faults[fault.MemoryPressure] = fault.Fault{Type: fault.MemoryPressure}
	}
	bootEnd, bootErr := object.bootEnd(now)
	if p.statusWriter == byStages && reportedReady(node) {
		bootEnd = time.Time{} // Stages do not record that a node has booted.
	}
	next.invalid = errors.Join(faultErr, bootErr)
	for _, active := range faults {
		if active.Until.After(now) {
			next.wakeAt(active.Until)
		}
	}

	// The status gets a draft of its own, because the spec may have to be written first.
	report := newDraft(&object.Node, object.record)
	report.Status = *node.Status.DeepCopy()
	report.showWorkload(p.workload)
	if p.statusWriter != byStages || len(fields.Capacity)+len(report.record.Applied.Capacity) > 0 {
		report.updateResources(fields.Capacity)
	}
	next.outcome = next.outcome.WithOverrides(fields, rule.Fields{Labels: report.Labels, Taints: taintValues(&report.Node), Capacity: report.Status.Capacity})
	network, ranges, err := p.allocate(&report.Node)
	if err != nil {
		return step{}, err
	}
	next.network = network
	if len(ranges) > 0 {
		object.setPodRanges(ranges, p.settings.ExternalCluster)
		if bootEnd.IsZero() && len(faults) == 0 {
			object.dropNotReadyTaint()
		}
	}
	if next.retainted || len(ranges) > 0 {
		// The spec goes first, so that a node is never Ready without its taints.
		next.part, next.node = partSpec, object.finish()
		return next, nil
	}

	if end := node.CreationTimestamp.Add(externalRangeTimeout); network.AwaitsRanges && now.Before(end) {
		next.node = node
		next.wakeAt(end)
		return next, nil
	}

	suspended := p.statusWriter != byKubelet && (len(faults) > 0 || !bootEnd.IsZero() || network.Problem != "" || setsKubeletCondition(fields))
	next.staged = p.statusWriter == byStages && !suspended && (!object.record.StagesSuspended || !object.record.Booted)
	object.suspendStages(suspended, !bootEnd.IsZero())
	report.suspendStages(suspended, !bootEnd.IsZero())
	if faults.silent() {
		next.node = object.finish()
	} else if next.staged {
		if report.completeStagedStatus(p.settings, network, fields, now); !equality.Semantic.DeepEqual(&report.Status, &node.Status) {
			next.part = partStatus
		}
		next.node = report.finish()
	} else {
		if p.statusWriter != byKubelet {
			// No kubelet sets a phase any more, but the stages in common use ask for this one.
			report.Status.Phase = corev1.NodeRunning
		}
		report.fillStatus(p.settings, network.Addresses)
		report.reboot(faults, now)
		owned := report.updateConditions(fields.Conditions, faults, notReadyCause(faults, bootEnd, network, now), now)
		if !now.Before(NextHeartbeat(node, p.settings.StatusSlots, now)) || !equality.Semantic.DeepEqual(&report.Status, &node.Status) {
			setHeartbeats(&report.Status, owned, now)
			next.part = partStatus
		}
		next.node = report.finish()
		next.wakeAt(NextHeartbeat(next.node, p.settings.StatusSlots, now))
		next.wakeAt(bootEnd)
	}
	if network.Problem != "" {
		next.wakeAt(now.Add(fullPoolRetry))
	}
	if next.part == partNone && (!maps.Equal(next.node.Labels, node.Labels) || !maps.Equal(next.node.Annotations, node.Annotations)) {
		next.part = partMetadata
	}
	return next, nil
}

// dropNotReadyTaint saves a read and a write for each new node. Admission adds this
// taint to every node, and the node-lifecycle controller removes it from one that
// has no Ready condition yet. This does the same in a write that is made anyway.
func (d *draft) dropNotReadyTaint() {
	if findCondition(&d.Status, corev1.NodeReady) == nil {
		d.Spec.Taints = slices.DeleteFunc(slices.Clone(d.Spec.Taints), func(taint corev1.Taint) bool {
			return taint.Key == corev1.TaintNodeNotReady && taint.Effect == corev1.TaintEffectNoSchedule
		})
	}
}
