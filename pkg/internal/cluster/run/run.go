// Package run implements `kwokctl run`: it runs a command on a temporary
// cluster for each Kubernetes version, and saves the results and artifacts.
package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/run/job"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// trial is the life of one cluster under a run.
type trial struct {
	*handle.Cluster
	options Options
	// artifacts is absolute, or empty.
	artifacts string
	// disown is nil until the directory is ours.
	disown func()
}

func newRunName() string { return "run-" + strings.ToLower(rand.Text()[:8]) }

// runOnce makes a cluster, runs the job on it and removes it.
func runOnce(ctx context.Context, m *cluster.Manager, dir workdir.Dir, loaded *config.Loaded, artifacts string, options Options) (result job.Result) {
	began := time.Now()
	defer func() { result.Took = time.Since(began) }()
	ctx, cancel := options.Job.Signals.Context(ctx)
	defer cancel()
	t := &trial{options: options, artifacts: artifacts}
	defer func() {
		if t.disown != nil {
			t.disown()
		}
	}()
	result.Asked = loaded.Cluster.Options.KubeVersion
	if result.Err = t.create(ctx, m, dir, loaded); result.Err != nil {
		return result
	}
	result.Version, result.Ran = t.kubeVersion(), true

	// The companions outlast the look at the cluster, which may need their webhooks.
	endCompanions := func() {}
	variables, expiry := t.variables(), dir.ExpiresAt()
	result.Err = m.Run(ctx, t.toolsStep(), step.Func(func() (err error) {
		endCompanions, err = options.Job.Run(job.Environment(m.Environ, variables...))
		return err
	}, t.script(variables)...))
	expired := !expiry.IsZero() && !time.Now().Before(expiry)
	if expired {
		result.Err = errors.Join(result.Err, fmt.Errorf("the cluster's --ttl of %s passed before the command ended: allow more time", t.Config.Options.TTL.Duration))
	}
	failed := result.Err != nil && !expired && options.Job.Signals.Interrupted() == nil
	if failed {
		result.Verdict = t.diagnose(ctx)
	}
	if artifacts != "" && !expired {
		result.Err = errors.Join(result.Err, m.Run(ctx, artifactsStep(t.Cluster, artifacts)))
		result.Artifacts = artifacts
	}
	endCompanions()

	if failed && options.KeepOnFailure && dir.Exists() {
		result.Err = errors.Join(result.Err, t.keep())
	} else {
		result.Err = errors.Join(result.Err, m.Discard(context.WithoutCancel(ctx), dir))
	}
	return result
}

func (t *trial) create(ctx context.Context, m *cluster.Manager, dir workdir.Dir, loaded *config.Loaded) error {
	if t.artifacts != "" {
		if err := m.Run(ctx, prepareArtifactsStep(t.artifacts)); err != nil {
			return err
		}
	}
	return m.Create(ctx, dir.Name(), cluster.CreateOptions{
		Config: loaded, Kubeconfigs: []string{runKubeconfig(dir)}, Deadlines: t.options.Deadlines, Owner: t,
	})
}

// Own is called once the cluster's directory is locked and empty.
func (t *trial) Own(ctx context.Context, c *handle.Cluster) error {
	t.Cluster = c
	t.Config.Status.NoSync = true
	return t.Run(ctx, step.Func(func() (err error) {
		t.disown, err = t.Dir.Own()
		return err
	}))
}

// CollectLogs is called before a cluster that could not be made is removed.
func (t *trial) CollectLogs(ctx context.Context) error {
	if t.Cluster == nil || t.artifacts == "" {
		return nil
	}
	// The API may never have come up, and then there are no Secrets.
	mask, _ := inspect.Mask(ctx, t.Cluster)
	return inspect.SaveLogs(t.Cluster, filepath.Join(t.artifacts, logsDir), mask)
}

// runKubeconfig is the command's to change. It is not directly in the
// cluster's directory, as a kubeconfig is written under the lock of its own.
func runKubeconfig(dir workdir.Dir) string { return dir.Path("run", "kubeconfig") }

func (t *trial) toolsDir() string { return t.Dir.Path("run", "bin") }

// kubeVersion is in a form that --kube-version takes: an emulated version has no patch.
func (t *trial) kubeVersion() string {
	server := t.Program(skew.KubeApiserver)
	if server.Source == string(skew.Emulated) {
		return strings.TrimSuffix(server.Version, ".0")
	}
	return server.Version
}

func (t *trial) variables() []string {
	return []string{
		"KUBECONFIG=" + runKubeconfig(t.Dir),
		"KUBECACHEDIR=" + t.Dir.KubectlCache(),
		handle.NameVariable + "=" + t.Dir.Name(),
		"KWOK_WORKDIR=" + string(t.Manager.WorkDir),
		"KWOK_KUBE_VERSION=" + t.kubeVersion(),
		config.RunVersionVariable + "=" + t.kubeVersion(),
		"KWOK_ARTIFACTS=" + t.artifacts,
		"PATH=" + t.toolsDir() + string(filepath.ListSeparator) + job.SearchPath(t.Manager.Environ),
	}
}

func (t *trial) script(variables []string) []string {
	lines := []string{ui.Command(append([]string{"export"}, variables...)...)}
	for _, line := range t.options.Job.With {
		lines = append(lines, ui.Command("sh", "-c", line)+" &")
	}
	return append(lines, ui.Command(t.options.Job.Command...))
}

// toolsStep gives the command this very kwokctl, and a kubectl if it has none.
func (t *trial) toolsStep() step.Step {
	return step.Func(func() error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		if err := os.MkdirAll(t.toolsDir(), 0o700); err != nil {
			return err
		}
		if _, err := job.Find(skew.Kubectl, job.SearchPath(t.Manager.Environ)); err != nil {
			if err := os.Symlink(cmp.Or(t.Program(skew.Kubectl).Path, self), filepath.Join(t.toolsDir(), skew.Kubectl)); err != nil {
				return err
			}
		}
		return os.Symlink(self, filepath.Join(t.toolsDir(), "kwokctl"))
	}, step.Comment("Link kwokctl, and kubectl if PATH has none, into "+t.toolsDir()))
}

func (t *trial) keep() error {
	if err := t.Dir.Disown(); err != nil {
		return err
	}
	until := ""
	if end := t.Dir.ExpiresAt(); !end.IsZero() {
		until = " until " + end.Local().Format(time.DateTime)
	}
	t.Console.Result(fmt.Sprintf("Cluster %q is kept%s. To reach it, and to delete it:\n\n    %s\n    %s\n    %s\n", t.Dir.Name(), until,
		ui.Command("export", "KUBECONFIG="+runKubeconfig(t.Dir)), t.Manager.CommandLine(t.Dir, "kubectl", "get", "pods", "-A"), t.Manager.CommandLine(t.Dir, "delete", "cluster")))
	return nil
}
