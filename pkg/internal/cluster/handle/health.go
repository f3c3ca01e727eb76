package handle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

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
