package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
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
	// start is set by a replay, whose relative times count from it.
	start time.Time
}

var errFilters = errors.New("--filter is for the k8s format, as the etcd format holds a whole cluster: leave it out, or use a snapshot of --format k8s")

// SaveSnapshot writes a cluster's objects to a new file.
func (m *Manager) SaveSnapshot(ctx context.Context, name string, file Snapshot) error {
	c, err := m.Open(name)
	switch {
	case err != nil:
		return err
	case file.Format == K8sFormat:
		target, err := c.Target()
		if err != nil {
			return err
		}
		return SaveObjects(ctx, target, file.Path, snapshot.SaveOptions{Filters: file.Filters})
	case len(file.Filters) > 0:
		return errFilters
	case plan.UsesOtherEtcd(c.Config):
		return fmt.Errorf("the API server of cluster %q keeps its objects in another etcd: use --format k8s", name)
	}
	err = m.Do(func() error {
		if c.DaemonRunning() && c.Status(ctx).IsStopped(componentname.Etcd) {
			return fmt.Errorf("etcd is stopped: start it with %s", c.CommandFor("start", "cluster"))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if file.Format == "" && yamldoc.HasExtension(strings.TrimSuffix(file.Path, ".gz")) {
		m.Console.Warn(file.Path + " gets the etcd format, which is the default; --format k8s gives YAML")
	}
	save := saveEtcdStep(c, file.Path)
	save.Title = "Saving " + file.Path
	return m.Run(ctx, save)
}

// isEtcd detects the format from the file's content, and fails if the user named another format.
func (s Snapshot) isEtcd() (bool, error) {
	is, err := etcdfile.Is(s.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, fmt.Errorf("the snapshot %s does not exist: check its path", s.Path)
	case err != nil:
		return false, err
	case is && s.Format == K8sFormat:
		return false, fmt.Errorf("%s is in the etcd format: leave out --format", s.Path)
	case !is && s.Format == EtcdFormat:
		return false, fmt.Errorf("%s is not a file in the etcd format: if it is YAML, leave out --format", s.Path)
	case is && len(s.Filters) > 0:
		return false, errFilters
	}
	return is, nil
}

// prepareEtcd checks a snapshot in the etcd format. authority is the certificate of the cluster's CA.
func (c *locked) prepareEtcd(path string, authority []byte) (etcdfile.Restore, error) {
	if argument := plan.StoresElsewhere(c.Config); argument != "" {
		return etcdfile.Restore{}, fmt.Errorf("cluster %q cannot take a snapshot in the etcd format, as %s keeps its data elsewhere: use the k8s format", c.Dir.Name(), argument)
	}
	target, err := plan.SnapshotTarget(c.Config, authority)
	if err != nil {
		return etcdfile.Restore{}, err
	}
	restore, err := c.manager.Etcd.Prepare(path, target)
	if err != nil {
		return restore, fmt.Errorf("cannot restore %s: %w", path, err)
	}
	return restore, c.checkSnapshotTime(path, restore.Latest)
}

// acceptEtcd is prepareEtcd for a cluster that has its CA. It also prints the snapshot's warnings.
func (c *locked) acceptEtcd(path string) (etcdfile.Restore, error) {
	authority, err := os.ReadFile(pki.Dir(c.Dir.PKI()).Cert(pki.CA))
	if err != nil {
		return etcdfile.Restore{}, err
	}
	restore, err := c.prepareEtcd(path, authority)
	c.Warn(restore.Warnings...)
	return restore, err
}

func saveEtcdStep(c *handle.Cluster, path string) step.Step {
	return step.Step{
		Script: []string{ui.Command("etcdctl", "snapshot", "save", path)},
		Do: func(ctx context.Context, _ step.Progress) error {
			url, err := c.EtcdURL(ctx)
			if err != nil {
				return err
			}
			credentials, err := pki.Dir(c.Dir.PKI()).MutualTLS(pki.Internal, pki.InternalCA)
			if err != nil {
				return err
			}
			return etcdfile.Save(ctx, url, credentials, path)
		},
	}
}

// initialSnapshotStep saves the snapshot that a reset returns to.
func (c *locked) initialSnapshotStep() step.Step {
	if plan.StoresElsewhere(c.Config) != "" {
		return step.Func(func() error { return nil })
	}
	return saveEtcdStep(c.Cluster, c.Dir.InitialSnapshot())
}
