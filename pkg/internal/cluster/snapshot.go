package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/control"
)

// The formats of a snapshot.
const (
	EtcdFormat = "etcd"
	K8sFormat  = "k8s"
)

// Snapshot names a snapshot's file.
type Snapshot struct {
	Path string
	// Format is empty if the user named none.
	Format string
	// Filters choose resources, in the k8s format.
	Filters []string
}

// SaveSnapshot writes a cluster's objects to a new file.
func (m *Manager) SaveSnapshot(ctx context.Context, name string, file Snapshot) error {
	c, err := m.Open(name)
	if err != nil {
		return err
	}
	if file.Format != K8sFormat {
		return errors.New("this release does not support the etcd format")
	}
	return c.saveK8s(ctx, file)
}

// RestoreSnapshot puts a snapshot's objects into a cluster.
func (m *Manager) RestoreSnapshot(ctx context.Context, name string, file Snapshot) error {
	if file.Format == EtcdFormat {
		return errors.New("this release does not support the etcd format")
	}
	return m.change(ctx, name, func(c *Cluster) error {
		load, err := c.loadK8sStep(ctx, file)
		if err != nil {
			return err
		}
		if err := c.relaunch(ctx, &control.Handover{Stopped: c.actors()}); err != nil {
			return err
		}
		return errors.Join(m.run(ctx, load), m.run(context.WithoutCancel(ctx), c.startAllStep("Starting the remaining components")))
	})
}

// actors are the components that act on objects, and so must not see half of a snapshot.
func (c *Cluster) actors() []string {
	return slices.DeleteFunc(slices.Clone(c.Config.Options.Components), func(name string) bool {
		return name == config.Etcd || name == config.KubeApiserver
	})
}
