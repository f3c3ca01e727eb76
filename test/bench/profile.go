package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// profileLength is that of each CPU profile. A scenario's length is not known beforehand, so it gets a series, which pprof adds up.
const profileLength = 3 * time.Second

// profile saves CPU profiles of the cluster's daemon until stop is called, and then one of its memory.
// A subject with no `profile` command, or no cluster yet, gives none.
func (c *cluster) profile(ctx context.Context, dir, scenario string) (stop func(), err error) {
	if dir == "" || c.client == nil {
		return func() {}, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("--profiles: %w", err)
	}
	prefix := filepath.Join(dir, c.subject.name+"-"+scenario)
	running, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for part := 0; running.Err() == nil; part++ {
			if _, err := c.kwokctl(ctx, "profile", "--cpu", profileLength.String(), "--output", fmt.Sprintf("%s.cpu%03d.pprof", prefix, part)); err != nil {
				c.log("no profile: " + err.Error())
				return
			}
		}
		if _, err := c.kwokctl(ctx, "profile", "--heap", "--output", prefix+".heap.pprof"); err != nil {
			c.log("no heap profile: " + err.Error())
		}
	}()
	return func() { cancel(); <-done }, nil
}
