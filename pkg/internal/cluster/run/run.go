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
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// clusterRun is one run of the job on one cluster. It is that cluster's cluster.Owner.
type clusterRun struct {
	*handle.Cluster
	options Options
	// artifacts is absolute, or empty.
	artifacts string
	// disown releases the owner's lock. It is nil until Own has run.
	disown func()
	// mask is nil until the artifacts have been saved.
	mask *dump.Mask
}

func newRunName() string { return "run-" + strings.ToLower(rand.Text()[:8]) }

// runOnce makes a cluster, runs the job on it and removes it.
func runOnce(ctx context.Context, m *cluster.Manager, dir workdir.Dir, loaded *config.Loaded, artifacts string, options Options) (result job.Result) {
	began := time.Now()
	defer func() { result.Took = time.Since(began) }()
	ctx, cancel := options.Job.Signals.Context(ctx)
	defer cancel()
	r := &clusterRun{options: options, artifacts: artifacts}
	defer func() {
		if r.disown != nil {
			r.disown()
		}
	}()
	result.Asked = loaded.Cluster.Options.KubeVersion
	if result.Err = r.create(ctx, m, dir, loaded); result.Err != nil {
		return result
	}
	result.Version, result.Ran = r.kubeVersion(), true

	// Stop the sidecars only after the cluster has been inspected, which may need their webhooks.
	stopSidecars := func() {}
	var logs sidecarLogs
	defer func() { logs.close() }()
	variables, expiry := r.variables(), dir.ExpiresAt()
	result.Err = m.Run(ctx, r.toolsStep(), step.Func(func() (err error) {
		if artifacts != "" {
			if logs, err = newSidecarLogs(len(options.Job.With)); err != nil {
				return err
			}
			options.Job.Logs = logs
		}
		stopSidecars, err = options.Job.Run(ctx, job.Environment(m.Environ, variables...))
		return err
	}, r.script(variables)...))
	expired := !expiry.IsZero() && !time.Now().Before(expiry)
	if expired {
		result.Err = errors.Join(result.Err, fmt.Errorf("the cluster's --ttl of %s passed before the command ended: allow more time", r.Config.Options.TTL.Duration))
	}
	failed := result.Err != nil && !expired && options.Job.Signals.Interrupted() == nil
	if failed {
		result.Verdict = r.diagnose(ctx)
	}
	if artifacts != "" && !expired {
		result.Err = errors.Join(result.Err, m.Run(ctx, r.artifactsStep()))
		result.Artifacts = artifacts
	}
	stopSidecars()
	// Their logs are saved last, to hold what they write as they stop.
	if r.mask != nil {
		result.Err = errors.Join(result.Err, logs.save(filepath.Join(artifacts, logsDir), *r.mask))
	}

	if failed && options.KeepOnFailure && dir.Exists() {
		result.Err = errors.Join(result.Err, r.keep())
	} else {
		result.Err = errors.Join(result.Err, m.Discard(context.WithoutCancel(ctx), dir))
	}
	return result
}

func (r *clusterRun) create(ctx context.Context, m *cluster.Manager, dir workdir.Dir, loaded *config.Loaded) error {
	if r.artifacts != "" {
		if err := m.Run(ctx, prepareArtifactsStep(r.artifacts)); err != nil {
			return err
		}
	}
	return m.Create(ctx, dir.Name(), cluster.CreateOptions{
		Config: loaded, Kubeconfigs: []string{runKubeconfig(dir)}, Timeouts: r.options.Timeouts, Owner: r,
	})
}

// Own ties the cluster's life to this process.
func (r *clusterRun) Own(ctx context.Context, c *handle.Cluster) error {
	r.Cluster = c
	r.Config.Status.NoSync = true
	return r.Run(ctx, step.Func(func() (err error) {
		r.disown, err = r.Dir.Own()
		return err
	}))
}

// CollectLogs saves the logs of a cluster that could not be created.
func (r *clusterRun) CollectLogs(ctx context.Context) error {
	if r.Cluster == nil || r.artifacts == "" {
		return nil
	}
	// The API may never have come up, and then there are no Secrets.
	mask, _ := inspect.Mask(ctx, r.Cluster)
	return inspect.SaveLogs(r.Cluster, filepath.Join(r.artifacts, logsDir), mask)
}

// runKubeconfig is the kubeconfig that the command may change. It is in a subdirectory because writing a
// kubeconfig locks its directory, and the cluster's directory is already locked.
func runKubeconfig(dir workdir.Dir) string { return dir.Path("run", "kubeconfig") }

func (r *clusterRun) toolsDir() string { return r.Dir.Path("run", "bin") }

// kubeVersion is in a form that --kube-version takes: an emulated version has no patch.
func (r *clusterRun) kubeVersion() string {
	server := r.Program(skew.KubeApiserver)
	if server.Source == string(skew.Emulated) {
		return strings.TrimSuffix(server.Version, ".0")
	}
	return server.Version
}

func (r *clusterRun) variables() []string {
	return []string{
		"KUBECONFIG=" + runKubeconfig(r.Dir),
		"KUBECACHEDIR=" + r.Dir.KubectlCache(),
		handle.NameVariable + "=" + r.Dir.Name(),
		"KWOK_WORKDIR=" + string(r.Manager.WorkDir),
		"KWOK_KUBE_VERSION=" + r.kubeVersion(),
		config.RunVersionVariable + "=" + r.kubeVersion(),
		"KWOK_ARTIFACTS=" + r.artifacts,
		"PATH=" + r.toolsDir() + string(filepath.ListSeparator) + job.SearchPath(r.Manager.Environ),
	}
}

func (r *clusterRun) script(variables []string) []string {
	lines := []string{ui.Command(append([]string{"export"}, variables...)...)}
	for _, line := range r.options.Job.With {
		lines = append(lines, ui.Command("sh", "-c", line)+" &")
	}
	for _, check := range r.options.Job.Ready {
		lines = append(lines, step.Comment("Wait until "+check.String()+" answers"))
	}
	return append(lines, ui.Command(r.options.Job.Command...))
}

// toolsStep puts this kwokctl on the command's PATH, and kubectl if there is none.
func (r *clusterRun) toolsStep() step.Step {
	return step.Func(func() error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		if err := os.MkdirAll(r.toolsDir(), 0o700); err != nil {
			return err
		}
		if _, err := job.Find(skew.Kubectl, job.SearchPath(r.Manager.Environ)); err != nil {
			if err := os.Symlink(cmp.Or(r.Program(skew.Kubectl).Path, self), filepath.Join(r.toolsDir(), skew.Kubectl)); err != nil {
				return err
			}
		}
		return os.Symlink(self, filepath.Join(r.toolsDir(), "kwokctl"))
	}, step.Comment("Link kwokctl, and kubectl if PATH has none, into "+r.toolsDir()))
}

func (r *clusterRun) keep() error {
	if err := r.Dir.Disown(); err != nil {
		return err
	}
	until := ""
	if end := r.Dir.ExpiresAt(); !end.IsZero() {
		until = " until " + end.Local().Format(time.DateTime)
	}
	r.Console.Result(fmt.Sprintf("Cluster %q is kept%s. To reach it, and to delete it:\n\n    %s\n    %s\n    %s\n", r.Dir.Name(), until,
		ui.Command("export", "KUBECONFIG="+runKubeconfig(r.Dir)), r.Manager.CommandLine(r.Dir, "kubectl", "get", "pods", "-A"), r.Manager.CommandLine(r.Dir, "delete", "cluster")))
	return nil
}

// diagnose prints and returns what `kwokctl wait` would say, or why the cluster cannot be read.
func (r *clusterRun) diagnose(ctx context.Context) []string {
	if !r.Dir.Exists() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspect.Timeout)
	defer cancel()
	// The text goes into results that may be published.
	mask, err := inspect.Mask(ctx, r.Cluster)
	var lines []string
	if err == nil {
		lines, err = inspect.ReadinessLines(ctx, r.Cluster, mask.Log)
	}
	if err != nil {
		lines = []string{err.Error()}
	}
	text := mask.Text(strings.Join(lines, "\n"))
	r.Console.Result("The run failed. The state of the cluster:\n  " + strings.ReplaceAll(text, "\n", "\n  "))
	return strings.Split(text, "\n")
}
