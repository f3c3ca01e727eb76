package workdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// MaxLead keeps a cluster's time within its certificates, which last 100 years.
const MaxLead = 50 * 365 * 24 * time.Hour

// ClockMark keeps a virtual clock from going back. The clock has never shown more than Resume gives.
type ClockMark struct {
	// Real is when the mark was made, and Cluster a time that the clock had not passed then.
	Real    time.Time `json:"real"`
	Cluster time.Time `json:"cluster"`
}

// Resume is the time at which the clock starts. Between runs, it goes on at the pace of real time.
func (m ClockMark) Resume(now time.Time) time.Time {
	resumed := m.Cluster.Add(max(now.Sub(m.Real), 0))
	if m.Real.IsZero() || resumed.Before(now) {
		return now
	}
	return resumed
}

func (d Dir) clockMark() string { return d.Path("clock.json") }

// ClockMark is zero until a virtual clock has got ahead of real time.
func (d Dir) ClockMark() (mark ClockMark, err error) {
	content, err := os.ReadFile(d.clockMark())
	if errors.Is(err, fs.ErrNotExist) {
		return mark, nil
	} else if err == nil {
		err = json.Unmarshal(content, &mark)
	}
	if err != nil {
		return mark, fmt.Errorf("read the cluster's time from %s: %w", d.clockMark(), err)
	}
	return mark, nil
}

// SaveClockMark is for the daemon, or for a command while the cluster is stopped.
func (d Dir) SaveClockMark(mark ClockMark) error {
	content, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	return WriteFile(d.clockMark(), content)
}
