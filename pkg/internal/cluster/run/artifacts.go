package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
)

// The artifacts of a run.
const (
	reportPage  = "report.html"
	reportData  = "report.json"
	eventsFile  = "events.txt"
	objectsFile = "objects.yaml"
	logsDir     = "logs"
)

// prepareArtifactsStep finds out early whether they can be saved, and leaves
// none of an earlier run to be taken for this one's.
func prepareArtifactsStep(dir string) step {
	return quick(func() error {
		problems := []error{os.MkdirAll(filepath.Join(dir, logsDir), 0o755)}
		names := []string{reportPage, reportData, eventsFile, objectsFile}
		for _, component := range config.BuiltInComponents() {
			names = append(names, filepath.Join(logsDir, component+".log"))
		}
		for _, name := range names {
			if err := os.Remove(filepath.Join(dir, name)); problems[0] == nil && !errors.Is(err, fs.ErrNotExist) {
				problems = append(problems, err)
			}
		}
		if err := errors.Join(problems...); err != nil {
			return fmt.Errorf("--artifacts: %w; name a directory that you can write to", err)
		}
		return nil
	}, ui.Command("mkdir", "-p", dir))
}

// artifactsStep saves all that it can, and reports what it could not.
func (c *Cluster) artifactsStep(dir string) step {
	return step{
		title:  "Saving artifacts in " + dir,
		script: []string{remark("Save the report, logs, events and objects in " + dir)},
		do: func(ctx context.Context, _ func(int, int)) error {
			if !c.Dir.Exists() {
				c.manager.Console.Warn("the cluster has been deleted, so there is nothing to save")
				return nil
			}
			mask, err := c.mask(ctx)
			switch {
			case err == nil:
				err = c.saveContent(ctx, dir, mask)
			case c.apiWasStopped(ctx):
				c.manager.Console.Warn("the API server is stopped, so only logs are saved")
				err = nil
			}
			if err = errors.Join(err, c.saveLogs(dir, mask)); err != nil {
				return fmt.Errorf("save artifacts: %w", err)
			}
			return nil
		},
	}
}

// apiWasStopped tells what a test did on purpose from a crash.
func (c *Cluster) apiWasStopped(ctx context.Context) bool {
	if !c.daemonRuns() {
		return !crashed(c.Dir)
	}
	return slices.ContainsFunc(c.Status(ctx).Components, func(component daemonapi.Component) bool {
		return component.Status == daemonapi.Stopped && (component.Name == componentname.Etcd || component.Name == componentname.KubeApiserver)
	})
}

func (c *Cluster) saveContent(ctx context.Context, dir string, mask dump.Mask) error {
	connection, err := c.Connection()
	if err != nil {
		return err
	}
	client, err := c.client()
	if err != nil {
		return err
	}
	return errors.Join(
		c.saveReport(ctx, dir),
		save(filepath.Join(dir, eventsFile), func(out io.Writer) error { return dump.Events(ctx, client, mask, out) }),
		save(filepath.Join(dir, objectsFile), func(out io.Writer) error {
			unlisted, err := dump.Objects(ctx, connection, mask, out)
			for _, problem := range unlisted {
				c.manager.Console.Warn(objectsFile + " lacks what cannot be listed: " + problem)
			}
			return err
		}),
	)
}

func (c *Cluster) saveReport(ctx context.Context, dir string) error {
	described, err := c.Report(ctx)
	if err != nil {
		return err
	}
	return errors.Join(
		save(filepath.Join(dir, reportPage), described.WriteHTML),
		save(filepath.Join(dir, reportData), func(out io.Writer) error { return ui.Encode(out, "json", described) }),
	)
}

// saveLogs leaves out the audit log, which can hold whole Secrets and tokens.
func (c *Cluster) saveLogs(dir string, mask dump.Mask) error {
	var problems []error
	for _, name := range c.LogNames() {
		if name != workdir.AuditLog {
			problems = append(problems, saveMasked(c.Dir.Log(name), filepath.Join(dir, logsDir, name+".log"), mask, dump.Mask.Log))
		}
	}
	return errors.Join(problems...)
}

func save(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	return errors.Join(write(buffered), buffered.Flush(), file.Close())
}
