package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/metricsapi"
)

// startClock starts the virtual clock where the last daemon left it. stuck is called if that can never move again.
func (l *launcher) startClock(stuck func(error)) error {
	mark, err := l.dir.ClockMark()
	if err != nil {
		return err
	}
	l.clock = virtualclock.Start(virtualclock.Options{
		Start: mark.Resume(time.Now()),
		Save: func(at, limit time.Time) error {
			return l.dir.SaveClockMark(workdir.ClockMark{Real: at, Cluster: limit})
		},
		Stuck: func(cause string) { stuck(fmt.Errorf("the virtual clock is held by %s", cause)) },
	})
	route, err := l.metricsOnClock()
	if err != nil {
		return err
	}
	return l.host.UseVirtualClock(l.clock, route, l.plan.Simulator.PodSeed)
}

// metricsOnClock serves the metrics API inside the clock, as the API server and autoscalers call it every few seconds.
func (l *launcher) metricsOnClock() (func(address string) func(net.Conn), error) {
	if !l.plan.Metrics {
		return func(string) func(net.Conn) { return nil }, nil
	}
	handle, err := l.serveMetricsAPI(context.Background(), l.newHandlers().MetricsAPI)
	return func(address string) func(net.Conn) {
		if !metricsapi.IsAddress(address, l.plan.MetricsEndpoint) {
			return nil
		}
		return handle
	}, err
}

// onClock runs f on the cluster's clock. On a virtual one, f must share no channel or timer with its caller.
func (l *launcher) onClock(ctx context.Context, f func(context.Context) error) error {
	if l.clock == nil {
		return f(ctx)
	}
	return l.clock.Run(ctx, f)
}

// runOnClock is onClock for a component and its health check.
func (l *launcher) runOnClock(run runFunc) runFunc {
	if l.clock == nil {
		return run
	}
	return func(ctx context.Context, started func(health)) error {
		return l.clock.Run(ctx, func(ctx context.Context) error {
			return run(ctx, func(check health) {
				started(func(ctx context.Context) error {
					// A clock that is stuck would never answer.
					result := make(chan error, 1)
					go func() { result <- l.clock.Run(ctx, check) }()
					select {
					case err := <-result:
						return err
					case <-ctx.Done():
						return context.Cause(ctx)
					}
				})
			})
		})
	}
}

// serveClock adds the routes of a virtual clock. life ends when the daemon stops.
func (s *server) serveClock(life context.Context, routes *http.ServeMux, clock *virtualclock.Clock) {
	// The timeouts of a stop must not pass in an instant.
	context.AfterFunc(life, func() { clock.SetSpeed(1) })
	answer := func(w io.Writer) {
		status := clock.Status()
		if math.IsInf(status.Speed, 1) {
			status.Speed = daemonapi.MaxSpeed
		}
		_ = json.NewEncoder(w).Encode(daemonapi.Clock(status))
	}
	change := func(route string, do func(*http.Request) error) {
		routes.HandleFunc("POST "+route, func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-s.ready:
			case <-r.Context().Done():
				return
			}
			if err := do(r); err != nil {
				http.Error(w, err.Error(), http.StatusConflict)
				return
			}
			answer(w)
		})
	}
	routes.HandleFunc("GET "+daemonapi.ClockRoute, func(w http.ResponseWriter, _ *http.Request) { answer(w) })
	change(daemonapi.SpeedRoute, func(r *http.Request) error {
		speed, err := strconv.ParseFloat(r.FormValue("speed"), 64)
		if speed == daemonapi.MaxSpeed {
			speed = math.Inf(1)
		}
		if err != nil || math.IsNaN(speed) || speed < 1 {
			return fmt.Errorf("speed %q is not a number of at least 1", r.FormValue("speed"))
		}
		clock.SetSpeed(speed)
		return nil
	})
	advance := func(r *http.Request, duration time.Duration, run func(context.Context) error) error {
		if duration > workdir.MaxLead-clock.Status().Lead {
			return errors.New("the cluster's time would be more than 50 years ahead: advance by less")
		}
		ctx, cancel := context.WithCancelCause(r.Context())
		defer cancel(nil)
		defer context.AfterFunc(life, func() { cancel(fmt.Errorf("the cluster is stopping: %w", context.Cause(life))) })()
		return run(ctx)
	}
	change(daemonapi.AdvanceRoute, func(r *http.Request) error {
		duration, err := time.ParseDuration(r.FormValue("duration"))
		if err != nil {
			return err
		}
		return advance(r, duration, func(ctx context.Context) error { return clock.Advance(ctx, duration) })
	})
	change(daemonapi.AdvanceToRoute, func(r *http.Request) error {
		until, err := time.Parse(time.RFC3339Nano, r.FormValue("time"))
		if err != nil {
			return err
		}
		return advance(r, until.Sub(clock.Now()), func(ctx context.Context) error { return clock.AdvanceTo(ctx, until) })
	})
}
