package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
)

// instance is a component that has been started, wherever it runs.
type instance interface {
	// check runs the health check, and describes the process in status.
	check(ctx context.Context, status *daemonapi.Component) error
	// restarts counts its automatic restarts.
	restarts() int
	// hasFailed reports whether it has exited, and has no supervisor to restart it.
	hasFailed() bool
	stop() error
}

// slot holds one planned component with its desired and current state.
type slot struct {
	plan.Component
	log io.Writer
	// ranEmbedded is guarded by components.changing.
	ranEmbedded bool

	mu       sync.Mutex
	wanted   bool
	instance instance
	starts   int
}

func (s *slot) snapshot() (wanted bool, running instance, starts int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.instance != nil {
		return s.wanted, s.instance, s.starts + s.instance.restarts()
	}
	return s.wanted, nil, s.starts
}

func (s *slot) want(wanted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wanted = wanted
}

// components starts and stops a cluster's components, whether they are
// embedded in the daemon or run as its children.
type components struct {
	launcher *launcher
	logger   *slog.Logger
	slots    []*slot
	// crashes counts the earlier daemons that crashed.
	crashes int
	// changing lets one start or stop run at a time.
	changing sync.Mutex
}

func newComponents(launcher *launcher, handover daemonapi.Handover, logger *slog.Logger) (*components, error) {
	c := &components{launcher: launcher, logger: logger, crashes: handover.Crashes}
	for _, component := range launcher.plan.Components {
		log, err := launcher.openLog(component.Name)
		if err != nil {
			return nil, err
		}
		c.slots = append(c.slots, &slot{
			Component: component,
			log:       log,
			wanted:    !slices.Contains(handover.Stopped, component.Name),
			starts:    handover.Starts[component.Name],
		})
	}
	return c, nil
}

func (c *components) find(name string) *slot {
	if index := slices.IndexFunc(c.slots, func(s *slot) bool { return s.Name == name }); index >= 0 {
		return c.slots[index]
	}
	return nil
}

func (c *components) isRunning(name string) bool {
	if slot := c.find(name); slot != nil {
		_, running, _ := slot.snapshot()
		return running != nil
	}
	return false
}

// missingDependency returns a dependency of the slot that is not running, or "".
func (c *components) missingDependency(slot *slot) string {
	for _, name := range slot.WaitsFor {
		if !c.isRunning(name) {
			return name
		}
	}
	return ""
}

func (c *components) startWanted(ctx context.Context) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	defer c.saveHandover()
	return c.reconcile(ctx)
}

func (c *components) startAll(ctx context.Context) error {
	for _, slot := range c.slots {
		slot.want(true)
	}
	return c.startWanted(ctx)
}

// reconcile starts each wanted component as soon as those that it waits for
// are healthy, and returns when the cluster can be used.
func (c *components) reconcile(ctx context.Context) error {
	attempted := map[string]chan struct{}{}
	for _, slot := range c.slots {
		attempted[slot.Name] = make(chan struct{})
	}
	group, starting := errgroup.WithContext(ctx)
	registered := make(chan struct{})
	group.Go(func() error {
		defer close(registered)
		if <-attempted[componentname.KubeApiserver]; !c.isRunning(componentname.KubeApiserver) {
			return nil
		}
		if err := c.launcher.ensureSystemNamespaces(starting); err != nil {
			return err
		}
		return c.launcher.registerMetrics(starting, c.logger)
	})
	group.Go(func() error {
		if <-attempted[componentname.KubeApiserver]; c.isRunning(componentname.KubeApiserver) {
			c.launcher.watchHistory(ctx, starting)
		}
		return nil
	})
	for _, slot := range c.slots {
		group.Go(func() error {
			defer close(attempted[slot.Name])
			for _, name := range slot.WaitsFor {
				<-attempted[name]
			}
			if slot.Name == componentname.KubeControllerManager {
				// It begins with discovery, which fails while an APIService is new.
				<-registered
			}
			if wanted, running, _ := slot.snapshot(); !wanted || running != nil || c.missingDependency(slot) != "" {
				return nil
			}
			return c.start(starting, slot)
		})
	}
	if err := group.Wait(); err != nil || !c.isRunning(componentname.KubeApiserver) {
		return err
	}
	return c.launcher.ensureDefaultAccount(ctx, c.isRunning(componentname.KubeControllerManager))
}

func (c *components) start(ctx context.Context, slot *slot) error {
	began := time.Now()
	started, err := c.launcher.launch(ctx, slot)
	if err != nil {
		return err
	}
	c.logger.Info("ready", "component", slot.Name, "took", time.Since(began).Round(time.Millisecond))
	slot.mu.Lock()
	defer slot.mu.Unlock()
	slot.instance = started
	slot.starts++
	return nil
}

func (c *components) stop(slot *slot) error {
	_, running, starts := slot.snapshot()
	if running == nil {
		return nil
	}
	began := time.Now()
	if err := running.stop(); err != nil {
		return fmt.Errorf("stop %s: %w", slot.Name, err)
	}
	c.logger.Info("stopped", "component", slot.Name, "took", time.Since(began).Round(time.Millisecond))
	slot.mu.Lock()
	defer slot.mu.Unlock()
	slot.instance, slot.starts = nil, starts
	return nil
}

// stopAll stops each component before those that it waits for, and carries on past a failure.
func (c *components) stopAll() error {
	c.changing.Lock()
	defer c.changing.Unlock()
	var problems []error
	for _, slot := range slices.Backward(c.startOrder()) {
		problems = append(problems, c.stop(slot))
	}
	return errors.Join(problems...)
}

// startOrder puts the user's own components, which plans list first, after the built-in ones.
func (c *components) startOrder() []*slot {
	var order []*slot
	var add func(*slot)
	add = func(slot *slot) {
		for _, name := range slot.WaitsFor {
			add(c.find(name))
		}
		if !slices.Contains(order, slot) {
			order = append(order, slot)
		}
	}
	add(c.find(componentname.KubeApiserver))
	for _, slot := range c.slots {
		add(slot)
	}
	return order
}
