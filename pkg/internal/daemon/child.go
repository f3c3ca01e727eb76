package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
)

// unhealthyLimit is the number of failed checks, one a second, after which a
// child is considered hung.
const unhealthyLimit = 120

// child is a component that runs as a supervised process.
type child struct {
	supervisor *process.Supervisor
	health     health
	reason     string
}

func (l *launcher) startChild(ctx context.Context, slot *slot, reason string) (instance, error) {
	component, err := l.current(slot.Name)
	if err != nil {
		return nil, err
	}
	if err := l.setCertGroups(component); err != nil {
		return nil, err
	}
	program, err := component.Process()
	if err != nil {
		return nil, err
	}
	check, err := probe(pki.Dir(l.dir.PKI()), component.Probe)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(l.dir.PIDs(), 0o700); err != nil {
		return nil, err
	}
	supervisor, err := process.Start(ctx, process.Spec{
		Name: slot.Name,
		// Our own binary becomes upstream's program when called by its name.
		Path:           cmp.Or(program.Path, process.Self()),
		Args:           program.Args,
		Env:            append(os.Environ(), program.Env...),
		Dir:            cmp.Or(program.Dir, string(l.dir)),
		Log:            l.childLog(slot),
		LogPath:        l.logPath(slot.Name),
		PIDFile:        l.dir.PID(slot.Name),
		Health:         check,
		UnhealthyLimit: unhealthyLimit,
		StartTimeout:   l.startTimeoutOf(slot.Name, freshChildTimeout),
		RestartTimeout: startTimeout,
	})
	if err != nil {
		return nil, err
	}
	return &child{supervisor: supervisor, health: check, reason: reason}, nil
}

func (c *child) check(ctx context.Context, status *daemonapi.Component) error {
	current := c.supervisor.State()
	status.Mode, status.PID, status.Message = daemonapi.Child, current.PID, c.reason
	if !current.Running {
		return fmt.Errorf("to be restarted: %s", current.LastExit)
	}
	status.StartedAt = current.Since
	if c.health == nil {
		return nil
	}
	return c.health(ctx)
}

func (c *child) restarts() int { return c.supervisor.State().Restarts }

func (*child) hasFailed() bool { return false }

func (c *child) stop() error { return c.supervisor.Stop() }

// probe returns nil for a component that has no health check.
func probe(pairs pki.Dir, target plan.Probe) (health, error) {
	if target.URL == "" {
		return nil, nil
	}
	if address, isTCP := strings.CutPrefix(target.URL, "tcp://"); isTCP {
		return func(ctx context.Context) error {
			connection, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
			if err != nil {
				return err
			}
			return connection.Close()
		}, nil
	}
	tlsConfig, err := pairs.MutualTLS(target.Pair, target.Authority)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig, MaxIdleConnsPerHost: 1}}
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.URL, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(io.LimitReader(response.Body, 16<<10))
		if err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		return errors.New(response.Status + failedChecks(string(body)))
	}, nil
}

// failedChecks picks the failures out of a Kubernetes health page.
func failedChecks(page string) string {
	var failed string
	for line := range strings.Lines(page) {
		if check, ok := strings.CutPrefix(line, "[-]"); ok {
			name, _, _ := strings.Cut(check, " ")
			failed += ", " + name + " failed"
		}
	}
	return failed
}
