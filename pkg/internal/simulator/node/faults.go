package node

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// rebootTime is how long a reboot takes unless it is given an end.
const rebootTime = 5 * time.Second

type faults map[fault.Type]fault.Fault

// advanceFaults gives an end to the faults that need one, removes those that
// are over, and returns the others. A reboot is left for draft.reboot to
// remove, so that it happens even if it ended before anyone saw it.
func (d *draft) advanceFaults(now time.Time) (faults, error) {
	stored, err := fault.Read(d.Annotations, fault.NodeTypes())
	active := faults{}
	for _, f := range stored {
		if f.Type == fault.Reboot && f.Until.IsZero() && f.For == 0 {
			f.For = rebootTime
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

// reboot gives a new boot id once for each reboot, and reports whether one is under way.
func (d *draft) reboot(active faults, now time.Time) bool {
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
		return false
	}
	d.record.Reboot = reboot.Value()
	return true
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

// notReadyCause is empty for a node that may be Ready.
func notReadyCause(active faults, rebooting bool, bootEnd time.Time, network Network) string {
	_, notReady := active[fault.NotReady]
	switch {
	case notReady:
		return faultMessage(fault.NotReady)
	case rebooting:
		return faultMessage(fault.Reboot)
	case network.Problem == "" && !bootEnd.IsZero():
		return "the node is booting until " + bootEnd.UTC().Format(time.RFC3339)
	}
	return network.Problem
}

func faultMessage(kind fault.Type) string { return "simulated fault: " + string(kind) }

// inOutage is true until the annotation goes, which the Controller sees to on time.
func inOutage(annotations map[string]string) bool {
	if _, set := annotations[fault.Outage.Annotation()]; !set {
		return false
	}
	stored, _ := fault.Read(annotations, []fault.Type{fault.Outage}) // The others do not matter here.
	return len(stored) > 0
}
