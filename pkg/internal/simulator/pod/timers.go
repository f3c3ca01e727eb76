package pod

import (
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
)

// exactTimes are the precise times behind the whole-second timestamps of a status, and those that it has no field for.
// Without them, as after a restart of the simulator, the first kind of delay ends up to a second early, and the second starts over.
type exactTimes map[string]time.Time

// anchor is a timestamp in the status from which a delay counts, with its key in exactTimes.
type anchor struct {
	name  string
	stamp time.Time
}

// elapsed reports whether delay has passed since from. If not, it asks to be woken then.
func (m *machine) elapsed(from anchor, delay time.Duration) bool {
	if delay <= 0 || delay >= behavior.Forever {
		return delay <= 0
	}
	return m.reached(m.exact(from).Add(delay))
}

// reached reports whether due has come. If not, it asks to be woken then.
func (m *machine) reached(due time.Time) bool {
	if m.now.Before(due) {
		m.wake = earlier(m.wake, due)
		return false
	}
	return true
}

// exact returns the precise time behind an anchor's whole second, if it is known.
func (m *machine) exact(from anchor) time.Time {
	if exact, known := m.exactTimes[from.name]; known && exact.Unix() == from.stamp.Unix() {
		return exact
	}
	if from.stamp.Unix() != m.now.Unix() {
		return from.stamp
	}
	m.remember(from.name, m.now)
	return m.now
}

// since returns the time at which it was first called with name.
func (m *machine) since(name string) time.Time {
	if _, known := m.exactTimes[name]; !known {
		m.remember(name, m.now)
	}
	return m.exactTimes[name]
}

func (m *machine) remember(name string, at time.Time) {
	if m.exactTimes == nil {
		m.exactTimes = exactTimes{}
	}
	m.exactTimes[name] = at
}

// stampOf returns a time as the API stores it, and now for zero.
func (m *machine) stampOf(at time.Time) metav1.Time {
	if at.IsZero() {
		return m.stamp
	}
	return metav1.NewTime(at.Truncate(time.Second))
}

// earlier takes zero for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func seconds[T int32 | int64](count T) time.Duration {
	return time.Duration(min(max(count, 0), math.MaxInt32)) * time.Second
}
