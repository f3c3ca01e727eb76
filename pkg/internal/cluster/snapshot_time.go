package cluster

import (
	"fmt"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// maxClockSkew is how far a snapshot may be ahead of the real clock. A node counts as
// silent until its Lease is newer than the saved one, so this is well within its grace period.
const maxClockSkew = 30 * time.Second

// checkSnapshotTime refuses a snapshot whose objects, as of latest, would be from the cluster's future.
// Controllers wait for such times: a CronJob would not run, and a Job not end.
func (c *locked) checkSnapshotTime(path string, latest time.Time) error {
	refusal := fmt.Sprintf("cannot restore %s: its objects have times up to %s, which is", path, latest.UTC().Format(time.RFC3339))
	switch lead := time.Until(latest); {
	case lead > workdir.MaxLead:
		return fmt.Errorf("%s further ahead than even a virtual clock goes: correct them", refusal)
	// A cluster can always be reset, also after the machine's clock has been set back.
	case lead > maxClockSkew && !c.HasVirtualClock() && path != c.Dir.InitialSnapshot():
		return fmt.Errorf("%s %s ahead of the real clock: use a cluster with --clock %s, which moves on to that time", refusal, lead.Round(time.Second), config.VirtualClock)
	}
	return nil
}

// nextStart is the time at which the cluster's clock would start now.
func (c *locked) nextStart() (time.Time, error) {
	mark, err := c.Dir.ClockMark()
	return mark.Resume(time.Now()), err
}

// catchUp moves the virtual clock of a stopped cluster past a snapshot's times, and never back.
func (c *locked) catchUp(latest time.Time) error {
	start, err := c.nextStart()
	if err != nil || !c.HasVirtualClock() || !latest.After(start) {
		return err
	}
	// Most times are stored without their fraction of a second.
	return c.Dir.SaveClockMark(workdir.ClockMark{Real: time.Now(), Cluster: latest.Add(time.Second)})
}
