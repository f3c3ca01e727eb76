package daemon

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// do starts, stops or restarts one component. Its dependents keep running,
// as they would in a real cluster.
func (c *components) do(ctx context.Context, action daemonapi.Action, name string) (daemonapi.Result, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	defer c.saveHandover()
	slot := c.find(name)
	if slot == nil {
		return daemonapi.Result{}, fmt.Errorf("the cluster has no component %q", name)
	}
	if action != daemonapi.Start && action != daemonapi.Stop && action != daemonapi.Restart {
		return daemonapi.Result{}, fmt.Errorf("unknown action %q", action)
	}
	if missing := c.missingDependency(slot); action != daemonapi.Stop && missing != "" {
		return daemonapi.Result{}, fmt.Errorf("%s needs %s, which is not running: start that first", name, missing)
	}
	if action != daemonapi.Start {
		if c.isRunning(name) && slot.ranEmbedded && c.needsNewDaemon(name) {
			return daemonapi.Result{Handover: c.handover(name, action)}, nil
		}
		if err := c.stop(slot); err != nil {
			return daemonapi.Result{}, err
		}
	}
	slot.want(action != daemonapi.Stop)
	if action == daemonapi.Stop {
		return daemonapi.Result{}, nil
	}
	if err := c.reconcile(ctx); err != nil {
		// If it stayed wanted, every later action would try to start it and fail.
		slot.want(c.isRunning(name))
		return daemonapi.Result{}, err
	}
	return daemonapi.Result{}, nil
}

// handover returns the state for the next daemon. Stopping embedded etcd or the
// API server needs a new daemon, as other components hold pointers into them.
func (c *components) handover(name string, action daemonapi.Action) *daemonapi.Handover {
	next := &daemonapi.Handover{Starts: map[string]int{}}
	for _, slot := range c.slots {
		wanted, _, starts := slot.snapshot()
		next.Starts[slot.Name] = starts
		if !wanted || (slot.Name == name && action == daemonapi.Stop) {
			next.Stopped = append(next.Stopped, slot.Name)
		}
	}
	return next
}

// status runs every health check.
func (c *components) status(ctx context.Context) daemonapi.Status {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	statuses := make([]daemonapi.Component, len(c.slots))
	var checks sync.WaitGroup
	for index, slot := range c.slots {
		checks.Go(func() { statuses[index] = c.check(ctx, slot) })
	}
	checks.Wait()
	return daemonapi.Status{Components: statuses}
}

func (c *components) check(ctx context.Context, slot *slot) daemonapi.Component {
	wanted, running, starts := slot.snapshot()
	status := daemonapi.Component{
		Name: slot.Name, Version: slot.Version, Source: slot.Source,
		Status: daemonapi.NotReady, Restarts: max(starts-1, 0),
	}
	switch missing := c.missingDependency(slot); {
	case running != nil:
		if err := running.check(ctx, &status); err != nil {
			status.Message = err.Error()
		} else if missing == "" {
			status.Status = daemonapi.Ready
		} else {
			status.Message = "waiting for " + missing
		}
	case !wanted:
		status.Status = daemonapi.Stopped
	case missing != "":
		status.Message = "waiting for " + missing
	default:
		status.Message = "starting"
	}
	return status
}

func (c *components) listeners(name string) (daemonapi.Listeners, error) {
	if !c.isRunning(name) {
		return nil, fmt.Errorf("%s is not running: start it with `start component %[1]s`", name)
	}
	slot := c.find(name)
	_, running, _ := slot.snapshot()
	if _, inside := running.(*embedded); inside && (name == componentname.KubeControllerManager || name == componentname.KubeScheduler) {
		if c.launcher.plan.VirtualClock {
			return nil, fmt.Errorf("%s runs inside the daemon on the virtual clock, where it has no port: create the cluster with --clock real and --%[1]s-port", name)
		}
		return nil, fmt.Errorf("%s runs inside the daemon, where it has no port: `restart component %[1]s` gives it one, as does creating the cluster with --%[1]s-port", name)
	}
	return slot.Listeners, nil
}
