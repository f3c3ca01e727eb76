// Package fault reads and writes the faults that are stored on a node or a pod.
//
// Each is one annotation, kwokctl.dev/fault.TYPE, so kubectl can set one and
// it survives a restart. Its value is "true" for a fault that lasts until it
// is cleared, an RFC 3339 time at which it ends, or a duration, which the
// simulator replaces by such a time when it first sees it.
package fault

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Type is what goes wrong.
type Type string

// The faults of a node.
const (
	Outage             Type = "outage"
	NotReady           Type = "not-ready"
	MemoryPressure     Type = "memory-pressure"
	DiskPressure       Type = "disk-pressure"
	PIDPressure        Type = "pid-pressure"
	NetworkUnavailable Type = "network-unavailable"
	Reboot             Type = "reboot"
)

// NodeTypes lists the faults that a node can have.
func NodeTypes() []Type {
	return []Type{Outage, NotReady, MemoryPressure, DiskPressure, PIDPressure, NetworkUnavailable, Reboot}
}

// The faults of a pod, beside NotReady.
const (
	Crash Type = "crash"
	OOM   Type = "oom"
)

// PodTypes lists the faults that a pod can have.
func PodTypes() []Type { return []Type{Crash, OOM, NotReady} }

const prefix = "kwokctl.dev/fault."

// HeldAnnotation keeps a pod from stages, from its first fault until it runs
// again. Stages know nothing of restarts, and would leave it broken.
const HeldAnnotation = "kwokctl.dev/held-by-fault"

// OwnsAnnotation reports whether an annotation stores a fault, or what one has left behind.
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

// Read returns the faults in an object's annotations, sorted by type, with
// those that are over. The error names each annotation that it could not read;
// the others are returned all the same.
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

// Keys returns the sorted keys of all fault annotations, valid or not.
func Keys(annotations map[string]string) []string {
	var keys []string
	for key := range maps.Keys(annotations) {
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
