package snapshot

import (
	"bytes"
	"time"
)

// statusSummary is what Check keeps of a status.
type statusSummary struct {
	// present is true whatever the field holds.
	present bool
	// latest is the last of the times at which it says that something has happened.
	latest time.Time
}

func (s *statusSummary) UnmarshalJSON(status []byte) error {
	s.present = true
	for _, key := range []string{`"lastTransitionTime":"`, `"lastHeartbeatTime":"`, `"lastUpdateTime":"`, `"lastScheduleTime":"`, `"startedAt":"`, `"finishedAt":"`} {
		for _, rest, found := bytes.Cut(status, []byte(key)); found; _, rest, found = bytes.Cut(rest, []byte(key)) {
			value, _, _ := bytes.Cut(rest, []byte(`"`))
			if at, err := time.Parse(time.RFC3339, string(value)); err == nil {
				s.latest = later(s.latest, at)
			}
		}
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Latest is the last time at which one of the objects was created or changed its state, or zero.
func (f *File) Latest() time.Time { return f.latest }
