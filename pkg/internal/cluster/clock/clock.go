// Package clock shows a cluster's clock, and advances or paces a virtual one.
package clock

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/durations"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// MaxSpeed is how users write daemonapi.MaxSpeed.
const MaxSpeed = "max"

// Status is the state of a cluster's clock. It is also the output of `get clock -o json`.
type Status struct {
	// Clock is config.RealClock or config.VirtualClock.
	Clock       string    `json:"clock"`
	Now         time.Time `json:"now"`
	LeadSeconds float64   `json:"leadSeconds"`
	// Speed is the pace that was asked for: a number, or MaxSpeed.
	Speed        string  `json:"speed"`
	ReachedSpeed float64 `json:"reachedSpeed"`
	// Running is false for a stopped cluster.
	Running     bool      `json:"running"`
	AdvancingTo time.Time `json:"advancingTo,omitzero"`
	HeldBy      string    `json:"heldBy,omitempty"`
}

// Get works on either kind of clock, and on a stopped cluster.
func Get(ctx context.Context, c *handle.Cluster) (Status, error) {
	clock, err := c.Clock(ctx)
	status := Status{
		Clock: config.RealClock, Now: clock.Now.UTC(), LeadSeconds: clock.Lead.Round(time.Millisecond).Seconds(),
		Speed: formatSpeed(clock.Speed), ReachedSpeed: math.Round(10*clock.Reached) / 10,
		Running: c.DaemonRunning(), AdvancingTo: clock.Until.UTC(), HeldBy: clock.HeldBy,
	}
	if c.HasVirtualClock() {
		status.Clock = config.VirtualClock
	}
	return status, err
}

// Rows returns the status as a table.
func (s Status) Rows() [][]string {
	state := "Running"
	switch {
	case !s.Running:
		state = "Stopped"
	case s.HeldBy != "":
		state = "Held by " + s.HeldBy
	case !s.AdvancingTo.IsZero():
		state = "Advancing to " + formatTime(s.AdvancingTo)
	}
	lead := time.Duration(s.LeadSeconds * float64(time.Second)).Round(time.Second)
	return [][]string{
		{"CLOCK", "TIME", "LEAD", "SPEED", "REACHED", "STATUS"},
		{s.Clock, formatTime(s.Now), durations.Format(lead), s.Speed, formatReached(s.ReachedSpeed), state},
	}
}

// SetSpeed sets the pace between advances.
func SetSpeed(ctx context.Context, c *handle.Cluster, speed float64) error {
	if err := c.RequireVirtualClock(); err != nil {
		return err
	}
	err := c.Run(ctx, step.Step{
		Script: []string{step.Comment("Ask the daemon to set the clock's speed to " + formatSpeed(speed))},
		Do: func(ctx context.Context, _ step.Progress) error {
			ctx, cancel := context.WithTimeout(ctx, handle.StatusTimeout)
			defer cancel()
			client, err := c.Daemon(ctx)
			if err == nil {
				_, err = client.SetSpeed(ctx, speed)
			}
			return err
		},
	})
	if err == nil {
		c.Done(fmt.Sprintf("The clock's speed is %s, until you change it or the cluster restarts", formatSpeed(speed)))
	}
	return err
}

func formatSpeed(speed float64) string {
	if speed == daemonapi.MaxSpeed {
		return MaxSpeed
	}
	return strconv.FormatFloat(speed, 'f', -1, 64)
}

func formatReached(speed float64) string {
	if speed >= 10 {
		return fmt.Sprintf("%.0f", speed)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", speed), ".0")
}

func formatTime(at time.Time) string { return at.UTC().Format(time.RFC3339) }
