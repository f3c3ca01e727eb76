package handle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// StatusTimeout is longer than the daemon gives its health checks.
const StatusTimeout = 8 * time.Second

// Status is the state of a cluster. It is also the output of `get clusters -o json`.
type Status struct {
	Name string `json:"name"`
	// State is daemonapi.Ready, NotReady or Stopped, or StateError or StateFailed with a Message.
	State   string `json:"status"`
	Running int    `json:"running"`
	Total   int    `json:"total"`
	Server  string `json:"server,omitempty"`
	Message string `json:"message,omitempty"`
	// ExpiresAt is when the TTL passes.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`

	Components []daemonapi.Component `json:"-"`
}

// The states of a cluster that cannot be inspected.
const (
	// StateError means that its daemon does not answer.
	StateError = "Error"
	// StateFailed means that its stored configuration cannot be used.
	StateFailed = "Failed"
)

// List returns the status of every cluster, sorted by name.
func (m *Manager) List(ctx context.Context) ([]Status, error) {
	dirs, err := m.WorkDir.Clusters()
	statuses := make([]Status, len(dirs))
	var all sync.WaitGroup
	for index, dir := range dirs {
		all.Go(func() {
			if cluster, err := m.Load(dir); err != nil {
				statuses[index] = Status{Name: dir.Name(), State: StateFailed, Message: err.Error()}
			} else {
				statuses[index] = cluster.Status(ctx)
			}
		})
	}
	all.Wait()
	return statuses, err
}

// Status runs the health check of every component.
func (c *Cluster) Status(ctx context.Context) Status {
	status := c.health(ctx)
	status.ExpiresAt = c.Dir.ExpiresAt().Truncate(time.Second)
	c.describePrograms(status.Components)
	c.useHostPIDs(status.Components)
	return status
}

func (c *Cluster) health(ctx context.Context) Status {
	status := Status{Name: c.Dir.Name(), State: daemonapi.Stopped, Server: plan.ServerURL(c.Config.Options), Total: len(c.Config.Options.Components)}
	if !c.DaemonRunning() {
		return c.statusFromPlan(status, daemonapi.Stopped)
	}
	ctx, cancel := context.WithTimeout(ctx, StatusTimeout)
	defer cancel()
	var reported daemonapi.Status
	client, err := c.Daemon(ctx)
	if err == nil {
		reported, err = client.Status(ctx)
	}
	if err != nil {
		status.State, status.Message = StateError, err.Error()
		return c.statusFromPlan(status, daemonapi.Unknown)
	}
	status.State, status.Components, status.Total = daemonapi.Ready, reported.Components, len(reported.Components)
	for _, component := range status.Components {
		if component.Running() {
			status.Running++
		}
		if component.Status != daemonapi.Ready {
			status.State = daemonapi.NotReady
		}
	}
	if status.Running == 0 {
		status.State = daemonapi.Stopped
	}
	return status
}

// Unready lists the components that are NotReady, each with its message.
func (s Status) Unready() string {
	var reasons []string
	for _, component := range s.Components {
		if component.Status == daemonapi.NotReady {
			reasons = append(reasons, component.Name+": "+component.Message)
		}
	}
	return strings.Join(reasons, "; ")
}

// WithUnready adds the components that are NotReady to an error, as they may explain it.
func (c *Cluster) WithUnready(ctx context.Context, err error) error {
	if reasons := c.Status(ctx).Unready(); reasons != "" {
		return fmt.Errorf("%w (%s)", err, reasons)
	}
	return err
}

// ExplainRefusal replaces a refused connection to the API server by its reason, if that is known.
func (c *Cluster) ExplainRefusal(ctx context.Context, err error) error {
	// A container engine's proxy accepts the connection and then closes it.
	hungUp := c.InContainer() && (errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.EOF))
	if !errors.Is(err, syscall.ECONNREFUSED) && !hungUp {
		return err
	}
	if down := c.RequireRunning(); down != nil {
		return down
	}
	for _, component := range c.Status(ctx).Components {
		if component.Status == daemonapi.Stopped && (component.Name == componentname.Etcd || component.Name == componentname.KubeApiserver) {
			return fmt.Errorf("%s is stopped: start it with %s", component.Name, c.CommandFor("start", "cluster"))
		}
	}
	return err
}

// statusFromPlan lists the components of a cluster whose daemon cannot be asked.
func (c *Cluster) statusFromPlan(status Status, componentState string) Status {
	planned, err := plan.New(c.Config, c.Dir, plan.Ports{})
	if err != nil {
		status.State, status.Message = StateFailed, err.Error()
		return status
	}
	for _, component := range planned.Components {
		status.Components = append(status.Components, daemonapi.Component{
			Name: component.Name, Status: componentState, Version: component.Version, Source: component.Source,
		})
	}
	return status
}

// DaemonRunning reports whether the cluster's daemon runs.
func (c *Cluster) DaemonRunning() bool { return DaemonRunning(c.Dir) }

// DaemonRunning reports whether the daemon's lock is held. It is also true if the lock
// cannot be read, so that the caller continues to an error that says why.
func DaemonRunning(dir workdir.Dir) bool {
	_, held, err := process.Holder(dir.DaemonLock())
	return held || err != nil
}

// Daemon returns a client for the running daemon. If that has just started, it waits for its address.
func (c *Cluster) Daemon(ctx context.Context) (client *daemonapi.Client, err error) {
	err = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (_ bool, err error) {
		if err := c.RequireRunning(); err != nil {
			return false, err
		}
		if client, err = daemonapi.Dial(c.Dir); errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return true, err
	})
	if wait.Interrupted(err) {
		return nil, fmt.Errorf("the cluster's daemon has not published its address: %w", context.Cause(ctx))
	}
	return client, err
}

// RequireRunning says why the cluster is not running, if it is not.
func (c *Cluster) RequireRunning() error {
	if c.DaemonRunning() {
		return nil
	}
	remedy := c.CommandFor("start", "cluster")
	if backup, changing := c.Dir.PendingBackup(); changing {
		return fmt.Errorf("cluster %q is in the middle of its %s: if that was killed, %s undoes it", c.Dir.Name(), backup.Change, remedy)
	}
	if RestartIsDue(c.Dir) {
		return fmt.Errorf("cluster %q has crashed and is about to restart: try again, or run %s, which waits for it", c.Dir.Name(), remedy)
	}
	if Crashed(c.Dir) {
		return fmt.Errorf("cluster %q is down: %s\nStart it again with %s", c.Dir.Name(), ExitReason(c.Dir, nil), remedy)
	}
	return fmt.Errorf("cluster %q is stopped: start it with %s", c.Dir.Name(), remedy)
}

// WarnIfCrashed warns if the daemon exited without being stopped.
func (c *Cluster) WarnIfCrashed() {
	if !c.DaemonRunning() && Crashed(c.Dir) {
		c.Console.Warn(fmt.Sprintf("cluster %q went down: %s", c.Dir.Name(), ExitReason(c.Dir, nil)))
	}
}

// useHostPIDs replaces the PIDs of the container's namespace by those on the host.
func (c *Cluster) useHostPIDs(components []daemonapi.Component) {
	if !c.InContainer() {
		return
	}
	pids := container.HostPIDs(c.Dir)
	for index := range components {
		if pid, found := pids[components[index].PID]; found {
			components[index].PID = pid
		}
	}
}

// IsStopped reports whether a component is stopped.
func (s Status) IsStopped(component string) bool {
	return slices.ContainsFunc(s.Components, func(c daemonapi.Component) bool { return c.Name == component && c.Status == daemonapi.Stopped })
}

// IsRunning reports whether a component has a process, healthy or not.
func (s Status) IsRunning(component string) bool {
	return slices.ContainsFunc(s.Components, func(c daemonapi.Component) bool { return c.Name == component && c.Running() })
}

// CheckHealth says why a cluster cannot be used, unless every component is Ready.
func (m *Manager) CheckHealth(ctx context.Context, name string) error {
	if dir, err := m.WorkDir.Cluster(name); err == nil && dir.IsUnfinished() {
		return fmt.Errorf("cluster %q is being created or deleted: try again when that is done", name)
	}
	c, err := m.Open(name)
	if err != nil {
		return err
	}
	if err := c.RequireRunning(); err != nil {
		return err
	}
	status := c.Status(ctx)
	if status.State == daemonapi.Ready {
		m.Console.Info(fmt.Sprintf("Cluster %q is ready", name))
		return nil
	}
	if status.Message != "" {
		return fmt.Errorf("cluster %q is not ready: %s", name, status.Message)
	}
	var reasons []string
	for _, component := range status.Components {
		if component.Status != daemonapi.Ready {
			reasons = append(reasons, component.Name+" is "+component.Status)
		}
	}
	return fmt.Errorf("cluster %q is not ready: %s; see %s", name, strings.Join(reasons, ", "), c.CommandFor("get", "components", "-o", "wide"))
}

// CheckAllHealth is CheckHealth for every cluster. It fails if there is none.
func (m *Manager) CheckAllHealth(ctx context.Context) error {
	dirs, err := m.WorkDir.Dirs()
	checked := false
	for _, dir := range dirs {
		if dir.Exists() || dir.IsUnfinished() {
			checked, err = true, errors.Join(err, m.CheckHealth(ctx, dir.Name()))
		}
	}
	if err == nil && !checked {
		return errors.New("there is no cluster: create one with `kwokctl create cluster`")
	}
	return err
}
