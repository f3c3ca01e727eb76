package workloop

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressShowsStallsAndFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		loop := New(slog.New(slog.DiscardHandler), 8, func(_ context.Context, key Key) (time.Duration, error) {
			if <-release; key.Name == "bad" {
				return 0, errors.New("refused")
			}
			return 0, nil
		})
		loop.SetWorkers(1)
		for _, name := range []string{"first", "second", "bad"} {
			loop.Add(Key{Name: name})
		}
		defer run(t, loop)()
		time.Sleep(time.Minute)
		if p := loop.Progress(); p.Waiting != 2 || p.Lag != time.Minute || p.Stalled != time.Minute || p.Syncs != 0 {
			t.Errorf("behind a stuck worker: %+v", p)
		}
		close(release)
		time.Sleep(2 * time.Second)
		synctest.Wait()
		if p := loop.Progress(); p.Waiting != 0 || p.Stalled != 0 || p.Waited != 2*time.Minute || p.Failing != 1 || p.Syncs != p.Failures+2 {
			t.Errorf("afterwards: %+v", p)
		}
	})
}
