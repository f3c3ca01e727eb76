package virtualclock

import (
	"math"
	"slices"
	"testing"
	"time"
)

// model drives the pacer's decisions with both clocks in the test's hands.
type model struct {
	*Clock
	real, virtual time.Time
}

func newModel(speed float64) *model {
	began := time.Now()
	return &model{real: began, virtual: began, Clock: &Clock{
		options: Options{Save: func(time.Time, time.Time) error { return nil }},
		pace:    pace{speed: speed, planned: began}, holds: holds{clients: map[string]*client{}},
	}}
}

// run lets real time pass, in which each step of the clock takes a millisecond, and returns how far the clock moved.
func (m *model) run(duration time.Duration) time.Duration {
	began := m.virtual
	for range duration / time.Millisecond {
		m.real = m.real.Add(time.Millisecond)
		m.virtual = m.virtual.Add(m.nextStep(m.real, m.virtual))
	}
	return m.virtual.Sub(began)
}

func TestSpeed(t *testing.T) {
	for speed, want := range map[float64]time.Duration{1: 10 * time.Second, 2.5: 25 * time.Second, 60: 10 * time.Minute, math.Inf(1): 10000 * maxStep} {
		if got := newModel(speed).run(10 * time.Second); (got - want).Abs() > want/100 {
			t.Errorf("at speed %g the clock moved %s in 10s, want %s", speed, got, want)
		}
	}
}

func TestLeadStaysAfterAHurry(t *testing.T) {
	m := newModel(100)
	m.run(time.Second)
	m.pace.speed = 1
	if got := m.run(time.Minute); (got - time.Minute).Abs() > 10*time.Millisecond {
		t.Errorf("the clock moved %s in the next minute", got)
	}
}

func TestClockStandsStillBetweenStepsAtAnySpeed(t *testing.T) {
	for _, speed := range []float64{1, 60, math.Inf(1)} {
		m := newModel(speed)
		until := m.virtual.Add(time.Minute)
		m.pace.advance = &advance{until: until, pause: stepPause, done: make(chan error, 1)}
		if m.run(stepPause / 2); m.virtual.Sub(until).Abs() > time.Millisecond {
			t.Errorf("at speed %g the clock is %s past the step's end", speed, m.virtual.Sub(until))
		}
		m.run(stepPause)
		if got := m.run(time.Second); got.Seconds() < 0.9*min(speed, 100) {
			t.Errorf("at speed %g the clock moved %s in a second after the pause", speed, got)
		}
	}
}

func TestHeldClockKeepsToRealTime(t *testing.T) {
	m := newModel(math.Inf(1))
	m.Hold("controller")(time.Second)
	if got := m.run(900 * time.Millisecond); (got - 900*time.Millisecond).Abs() > 10*time.Millisecond {
		t.Errorf("within the grace, the clock moved %s in 900ms", got)
	}
	if got := m.run(time.Second); got < time.Minute || len(m.holds.late) > 0 || len(m.holds.clients) > 0 {
		t.Errorf("after it, the clock moved %s in 1s, with the holds %+v", got, m.holds)
	}
}

func TestClockGoesOnWithoutALateClient(t *testing.T) {
	for name, hold := range map[string]func(*model){
		"one that never answers":  func(m *model) { m.Hold("slow") },
		"one that is never quiet": func(m *model) { m.Hold("slow")(time.Hour) },
	} {
		m := newModel(math.Inf(1))
		hold(m)
		if got := m.run(ClientTimeout * 9 / 10); got > ClientTimeout || len(m.holds.late) > 0 {
			t.Errorf("%s: within the timeout, the clock moved %s, and %q are late", name, got, m.holds.late)
		}
		if got := m.run(15 * ClientTimeout); got < time.Hour || !slices.Equal(m.holds.late, []string{"slow"}) {
			t.Errorf("%s: after it, the clock moved %s, and %q are late", name, got, m.holds.late)
		}
	}
}
