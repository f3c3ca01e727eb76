package daemon

import (
	"context"
	"errors"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
)

// embeddedSimulator is kwok-controller inside the daemon. It keeps no globals, so
// it can be restarted there any number of times.
type embeddedSimulator struct {
	*embedded
	simulator *simulator.Simulator
}

func (l *launcher) startSimulator(ctx context.Context, slot *slot) (instance, error) {
	if slot.ChildReason != "" {
		return l.startChildController(ctx, slot)
	}
	options := simulator.Options{Settings: l.plan.Simulator, Heartbeats: l.host.Heartbeats(), HeartbeatsTogether: l.clock != nil}
	if l.runner != nil {
		client, err := newClient(l, kubernetes.NewForConfig)
		if err != nil {
			return nil, err
		}
		l.runner.Connect(client)
		if options.Runtime = l.runner; l.clock != nil {
			options.Runtime = &realTimeRuntime{Runtime: l.runner, clock: l.clock}
		}
	}
	options.Logger = slog.New(slog.NewTextHandler(slot.log, &slog.HandlerOptions{Level: l.plan.SimulatorLevel}))
	options.Logger.Info("starting", "version", slot.Version, "leaseDuration", options.LeaseDuration, "statusPeriod", options.StatusPeriod)
	var nodes *simulator.Simulator
	err := l.onClock(ctx, func(context.Context) error {
		connection, err := l.connect()
		if err != nil {
			return err
		}
		if options.InformerClient, err = l.host.InformerClient(connection); err != nil {
			return err
		}
		nodes, err = simulator.New(connection, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	running, err := l.startEmbedded(ctx, slot.Name, l.runOnClock(func(ctx context.Context, started func(health)) error {
		started(func(context.Context) error {
			if !nodes.Status().Synced {
				return errors.New("its first pass over the nodes is not done")
			}
			return nil
		})
		return nodes.Run(klog.NewContext(ctx, logr.FromSlogHandler(options.Logger.Handler())))
	}))
	if err != nil {
		return nil, err
	}
	return &embeddedSimulator{embedded: running, simulator: nodes}, nil
}

func (s *embeddedSimulator) check(ctx context.Context, status *daemonapi.Component) error {
	progress := s.simulator.Status()
	status.Nodes, status.LastSync = &progress.Nodes, progress.LastSync
	return s.embedded.check(ctx, status)
}

func (c *components) podTimes() daemonapi.PodTimes {
	for _, slot := range c.slots {
		_, running, _ := slot.snapshot()
		if s, ok := running.(*embeddedSimulator); ok {
			return s.simulator.PodTimes()
		}
	}
	return nil
}
