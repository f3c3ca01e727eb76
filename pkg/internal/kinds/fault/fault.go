// Package fault declares the faults that can be injected into nodes and pods,
// and reads and writes the annotations that store them.
//
// Each fault is one annotation, kwokctl.dev/fault.TYPE, so kubectl can set one and
// it survives a restart. Its value is "true" for a fault that lasts until it
// is cleared, an RFC 3339 time at which it ends, or a duration, which the
// simulator replaces by such a time when it first sees it.
//
// # Adding a fault
//
// Add a row to nodeFaults or podFaults in types.go. The simulator, its kubelet API,
// the readiness checks, the eviction warnings and `kwokctl fault` with its help all
// read those tables. If no field of [NodeFault] or [PodFault] describes the effect, add
// a field, and act on it in simulator/node/faults.go or simulator/pod/faults.go.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const prefix = "kwokctl.dev/fault."

// HeldAnnotation suspends Stages for a pod, from its first fault until it runs
// again. Stages do not restart containers, so they would leave the pod broken.
const HeldAnnotation = "kwokctl.dev/held-by-fault"

// OwnsAnnotation reports whether an annotation stores a fault or is HeldAnnotation.
func OwnsAnnotation(key string) bool { return strings.HasPrefix(key, prefix) || key == HeldAnnotation }

// Annotation is the key under which the fault is stored.
func (t Type) Annotation() string { return prefix + string(t) }

// Fault is one fault of one object.
type Fault struct {
	Type Type
	// Until is when it ends. It is zero if For is set, or if it lasts until cleared.
	Until time.Time
	// For is its duration, while that has not been turned into an end.
	For time.Duration
}

// Value is the annotation's value.
func (f Fault) Value() string {
	switch {
	case !f.Until.IsZero():
		return f.Until.UTC().Format(time.RFC3339Nano)
	case f.For > 0:
		return f.For.String()
	}
	return "true"
}

// Over reports whether the fault has ended by now.
func (f Fault) Over(now time.Time) bool { return !f.Until.IsZero() && !now.Before(f.Until) }

// Read returns the faults in an object's annotations, sorted by type and including
// those that are over. The error names each annotation that is invalid; the valid
// ones are still returned.
func Read(annotations map[string]string, known []Type) ([]Fault, error) {
	var (
		faults   []Fault
		problems []error
	)
	for _, key := range Keys(annotations) {
		fault, err := parse(Type(strings.TrimPrefix(key, prefix)), annotations[key], known)
		if err != nil {
			problems = append(problems, fmt.Errorf("annotation %s: %w", key, err))
		} else {
			faults = append(faults, fault)
		}
	}
	return faults, errors.Join(problems...)
}

// Active reports whether annotations hold a valid fault of one of the types that has not ended by now.
func Active(annotations map[string]string, types []Type, now time.Time) bool {
	return slices.ContainsFunc(types, func(t Type) bool {
		value, set := annotations[t.Annotation()]
		if !set {
			return false
		}
		fault, err := parse(t, value, types)
		return err == nil && !fault.Over(now)
	})
}

// Stored is like Active, but a fault that has ended counts until the simulator removes its annotation.
func Stored(annotations map[string]string, types []Type) bool {
	return Active(annotations, types, time.Time{})
}

// Keys returns the sorted keys of all fault annotations, valid or not.
func Keys(annotations map[string]string) []string {
	var keys []string
	for key := range annotations {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func parse(kind Type, value string, known []Type) (Fault, error) {
	if !slices.Contains(known, kind) {
		return Fault{}, fmt.Errorf("unknown fault %q; there are %v", kind, known)
	}
	if value == "true" {
		return Fault{Type: kind}, nil
	}
	if until, err := time.Parse(time.RFC3339, value); err == nil && !until.IsZero() {
		return Fault{Type: kind, Until: until}, nil
	}
	if duration, err := time.ParseDuration(value); err == nil && duration > 0 {
		return Fault{Type: kind, For: duration}, nil
	}
	return Fault{}, fmt.Errorf(`want "true", a duration such as 30s or an RFC 3339 time, found %q`, value)
}
