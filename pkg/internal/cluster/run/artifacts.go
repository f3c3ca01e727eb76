package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/report"
)

// The artifacts of a run.
const (
	reportPage  = "report.html"
	reportData  = report.DataFile
	eventsFile  = "events.txt"
	objectsFile = "objects.yaml"
	logsDir     = "logs"
)

// prepareArtifactsStep checks early that the directory is writable, and removes the artifacts of an
// earlier run so that they are not mistaken for this one's.
func prepareArtifactsStep(dir string) step.Step {
	return step.Func(func() error {
		problems := []error{os.MkdirAll(filepath.Join(dir, logsDir), 0o755)}
		names := []string{reportPage, reportData, eventsFile, objectsFile}
		podLogs, _ := fs.Glob(os.DirFS(dir), logsDir+"/"+inspect.PodLogsDir+"/*/*/*.[0-9]*.log") // The pattern is valid.
		names = append(names, podLogs...)
		for _, component := range config.BuiltInComponents() {
			names = append(names, filepath.Join(logsDir, component+".log"))
		}
		earlier, _ := fs.Glob(os.DirFS(dir), logsDir+"/"+sidecarLogPrefix+"[1-9]*.log") // The pattern is valid.
		for _, name := range append(names, earlier...) {
			if err := os.Remove(filepath.Join(dir, name)); problems[0] == nil && !errors.Is(err, fs.ErrNotExist) {
				problems = append(problems, err)
			}
		}
		for _, name := range podLogs {
			// Only empty directories go.
			for parent := filepath.Dir(name); parent != logsDir; parent = filepath.Dir(parent) {
				_ = os.Remove(filepath.Join(dir, parent))
			}
		}
		if err := errors.Join(problems...); err != nil {
			return fmt.Errorf("--artifacts: %w; name a directory that you can write to", err)
		}
		return nil
	}, ui.Command("mkdir", "-p", dir))
}

// artifactsStep saves all that it can, and reports what it could not.
func (r *clusterRun) artifactsStep() step.Step {
	c, dir := r.Cluster, r.artifacts
	return step.Step{
		Title:  "Saving artifacts in " + dir,
		Script: []string{step.Comment("Save the report, logs, events and objects in " + dir)},
		Do: func(ctx context.Context, _ step.Progress) error {
			if !c.Dir.Exists() {
				c.Console.Warn("the cluster has been deleted, so there is nothing to save")
				return nil
			}
			mask, err := inspect.Mask(ctx, c)
			r.mask = &mask
			switch {
			case err == nil:
				err = saveContent(ctx, c, dir, mask)
			case apiWasStopped(ctx, c):
				c.Console.Warn("the API server is stopped, so only logs are saved")
				err = nil
			}
			if err = errors.Join(err, inspect.SaveLogs(c, filepath.Join(dir, logsDir), mask)); err != nil {
				return fmt.Errorf("save artifacts: %w", err)
			}
			return nil
		},
	}
}

// apiWasStopped reports whether the API server was stopped on purpose, as opposed to having crashed.
func apiWasStopped(ctx context.Context, c *handle.Cluster) bool {
	if !c.DaemonRunning() {
		return !handle.Crashed(c.Dir)
	}
	status := c.Status(ctx)
	return status.IsStopped(componentname.Etcd) || status.IsStopped(componentname.KubeApiserver)
}

func saveContent(ctx context.Context, c *handle.Cluster, dir string, mask dump.Mask) error {
	target, err := c.Target()
	if err != nil {
		return err
	}
	return errors.Join(
		saveReport(ctx, target, dir),
		inspect.WriteFile(filepath.Join(dir, eventsFile), func(out io.Writer) error { return dump.Events(ctx, target.Client, mask, out) }),
		inspect.WriteFile(filepath.Join(dir, objectsFile), func(out io.Writer) error {
			unlisted, err := dump.Objects(ctx, target.Connection, mask, out)
			for _, problem := range unlisted {
				c.Console.Warn(objectsFile + " lacks what cannot be listed: " + problem)
			}
			return err
		}),
	)
}

func saveReport(ctx context.Context, target *handle.Target, dir string) error {
	result, err := inspect.Report(ctx, target, "")
	if err != nil {
		return err
	}
	return errors.Join(
		inspect.WriteFile(filepath.Join(dir, reportPage), result.WriteHTML),
		inspect.WriteFile(filepath.Join(dir, reportData), func(out io.Writer) error { return ui.Encode(out, "json", result) }),
	)
}
