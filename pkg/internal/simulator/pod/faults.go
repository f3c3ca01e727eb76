package pod

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
)

// faults are those of one pod at one time.
type faults struct {
	active []fault.Type
	// wake is when the first of them ends, or zero.
	wake time.Time
	// annotations are nil unless the pod's must change: a duration becomes an end time, or an expired fault is removed.
	annotations map[string]string
	problems    []string
}

func readFaults(pod *corev1.Pod, now time.Time) (f faults) {
	stored, err := fault.Read(pod.Annotations, fault.PodTypes())
	if err != nil {
		f.problems = strings.Split(err.Error(), "\n")
	}
	for _, one := range stored {
		if f.annotations == nil && (one.For > 0 || one.Over(now)) {
			f.annotations = maps.Clone(pod.Annotations)
		}
		if one.Over(now) {
			delete(f.annotations, one.Type.Annotation())
			continue
		}
		if one.For > 0 {
			one = fault.Fault{Type: one.Type, Until: now.Add(one.For)}
			f.annotations[one.Type.Annotation()] = one.Value()
		}
		f.active, f.wake = append(f.active, one.Type), earlier(f.wake, one.Until)
	}
	return f
}

// crash returns the exit that a fault forces on a container.
func (m *machine) crash(c container) (end exitStatus, crashes bool) {
	for _, kind := range m.inputs.faults {
		if effect := kind.OnPod(); c.role == regular && effect.ExitCode > end.code {
			end, crashes = exitStatus{code: effect.ExitCode, reason: effect.ExitReason, message: kind.Message()}, true
		}
	}
	return end, crashes
}

// failsReadiness reports whether a fault fails a container's readiness probe.
func (m *machine) failsReadiness(c container) bool {
	return c.role == regular && slices.ContainsFunc(m.inputs.faults, func(kind fault.Type) bool { return kind.OnPod().NotReady })
}
