package kwoktest

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Advance runs a cluster that has [WithVirtualClock] for that much of its own time, as fast as it can.
// It returns when the cluster has done all that was due. If the context ends, the clock stays where it is.
func (c *Cluster) Advance(ctx context.Context, duration time.Duration) error {
	_, err := c.Kwokctl(ctx, "clock", "advance", duration.String())
	return err
}

// Now returns the cluster's time, with which to compare its objects' timestamps. It works on the real clock too.
func (c *Cluster) Now(ctx context.Context) (time.Time, error) {
	output, err := c.Kwokctl(ctx, "get", "clock", "--output=json")
	if err != nil {
		return time.Time{}, err
	}
	var clock struct {
		Now time.Time `json:"now"`
	}
	if err := json.Unmarshal([]byte(output), &clock); err != nil {
		return time.Time{}, fmt.Errorf("kwoktest: read the output of `kwokctl get clock`: %w", err)
	}
	return clock.Now, nil
}
