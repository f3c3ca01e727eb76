package pod

import (
	"maps"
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
	// annotations are nil unless the pod's must change: a duration becomes an end, and a fault that is over goes.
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
