package node

import (
	"fmt"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

type faults map[fault.Type]fault.Fault

// advanceFaults turns durations into end times, removes the faults that are over, and returns the others.
// draft.reboot removes a reboot, so that it happens even if it ended before the simulator saw it.
func (d *draft) advanceFaults(now time.Time) (faults, error) {
	stored, err := fault.Read(d.Annotations, fault.NodeTypes())
	active := faults{}
	for _, f := range stored {
		if f.Until.IsZero() && f.For == 0 {
			f.For = f.Type.OnNode().Duration
		}
		if f.For > 0 {
			f = fault.Fault{Type: f.Type, Until: now.Add(f.For)}
			d.Annotations[f.Type.Annotation()] = f.Value()
		}
		if f.Over(now) && f.Type != fault.Reboot {
			delete(d.Annotations, f.Type.Annotation())
		} else {
			active[f.Type] = f
		}
	}
	return active, err
}

// reboot gives a new boot id once for each reboot, and removes the fault once it is over.
func (d *draft) reboot(active faults, now time.Time) {
	reboot, asked := active[fault.Reboot]
	if asked && d.record.Reboot != reboot.Value() {
		info := &d.Status.NodeInfo
		info.BootID = uuid.NewSHA1(uuid.Nil, fmt.Append(nil, d.UID, info.BootID, reboot.Value())).String()
		d.Annotations[rule.RebootedAnnotation] = info.BootID
		d.record.RebootedAt = now.Unix()
	}
	if !asked || reboot.Over(now) {
		if asked {
			delete(d.Annotations, fault.Reboot.Annotation())
		}
		d.record.Reboot = ""
		return
	}
	d.record.Reboot = reboot.Value()
}

// bootEnd returns when the node's boot delay ends, or zero if none is under way.
func (d *draft) bootEnd(now time.Time) (time.Time, error) {
	value, set := d.Annotations[v1alpha1.BootDelayAnnotation]
	if !set {
		return time.Time{}, nil
	}
	delay, err := time.ParseDuration(value)
	if err != nil || delay < 0 {
		return time.Time{}, fmt.Errorf("annotation %s: want a duration such as 30s, found %q", v1alpha1.BootDelayAnnotation, value)
	}
	if end := d.CreationTimestamp.Add(delay); !d.record.Booted && now.Before(end) {
		return end, nil
	}
	return time.Time{}, nil
}

// networkNotReady begins a kubelet's message for a node that has no pod network, which is how the faults keep it from being Ready.
const networkNotReady = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:"

// notReadyCause is empty for a node that may be Ready.
func notReadyCause(active faults, bootEnd time.Time, network Network, now time.Time) string {
	for _, kind := range fault.NotReadyTypes {
		if f, set := active[kind]; set && !f.Over(now) {
			return networkNotReady + kind.Message()
		}
	}
	if network.Problem == "" && !bootEnd.IsZero() {
		return "the node is booting until " + bootEnd.UTC().Format(time.RFC3339)
	}
	return network.Problem
}

// silent reports whether a fault stops all writes of the node's status.
func (f faults) silent() bool {
	for kind := range f {
		if kind.OnNode().Silent {
			return true
		}
	}
	return false
}

// pressure returns the value that a fault gives to one of the kubelet's conditions.
func (f faults) pressure(condition corev1.NodeConditionType) (rule.Condition, bool) {
	for kind := range f {
		if effect := kind.OnNode(); effect.Pressure == condition {
			return rule.Condition{Status: corev1.ConditionTrue, Reason: effect.Reason, Message: effect.Message}, true
		}
	}
	return rule.Condition{}, false
}
