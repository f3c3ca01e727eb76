package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/run/job"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// RunOptions describe a `kwokctl run`.
type RunOptions struct {
	Job job.Job
	// Configs has one cluster for each --kube-version.
	Configs []*config.Loaded
	// Name is empty for names that are made up.
	Name string
	Deadlines
	KeepOnFailure bool
	// Artifacts is a directory. JUnit is a file to replace, and Summary one to add to. Each may be empty.
	Artifacts, JUnit, Summary string
}

// Run runs a job once for each configuration, on a cluster that lasts as long
// as it does. job.Code gives the exit code for the error.
func (m *Manager) Run(ctx context.Context, options RunOptions) error {
	dirs, err := m.runDirs(options)
	if err != nil {
		return err
	}
	artifacts, err := artifactDirs(options)
	if err != nil {
		return err
	}
	if err := m.run(ctx, quick(func() error { return m.checkRun(options) })); err != nil {
		return err
	}

	several := len(options.Configs) > 1
	var results job.Results
	for index, loaded := range options.Configs {
		asked := loaded.Cluster.Options.KubeVersion
		if index > 0 && options.Job.Signals.Interrupted() != nil {
			results = append(results, job.Result{Asked: asked, Skipped: true})
			continue
		}
		if several {
			m.Console.Info(fmt.Sprintf("=== Kubernetes %s (%d of %d)", asked, index+1, len(options.Configs)))
		}
		result := m.runOnce(ctx, dirs[index], loaded, artifacts[index], options)
		if several && result.Err != nil {
			m.Console.Result("Error: " + result.Err.Error())
		}
		results = append(results, result)
	}
	err = results.Err()
	if err == nil && results[len(results)-1].Skipped {
		err = options.Job.Signals.Interrupted()
	}
	return errors.Join(err, m.publish(context.WithoutCancel(ctx), results, options))
}

// checkRun finds the mistakes that need no cluster to show.
func (m *Manager) checkRun(options RunOptions) error {
	// Also, no result of an earlier run must stand for this one.
	if options.JUnit != "" {
		if err := save(options.JUnit, func(io.Writer) error { return nil }); err != nil {
			return fmt.Errorf("--junit: %w; name a file that you can write to", err)
		}
	}
	if program := options.Job.Command[0]; program != skew.Kubectl && program != "kwokctl" {
		if _, err := job.Find(program, job.SearchPath(m.Environ)); err != nil {
			var results job.Results
			for _, loaded := range options.Configs {
				results = append(results, job.Result{Asked: loaded.Cluster.Options.KubeVersion, Err: err})
			}
			return errors.Join(err, writeJUnit(results, options), appendSummary(results, options))
		}
	}
	return nil
}

func (m *Manager) runDirs(options RunOptions) ([]workdir.Dir, error) {
	dirs := make([]workdir.Dir, len(options.Configs))
	for index := range dirs {
		name := options.Name
		if name == "" {
			name = newRunName()
		} else if len(dirs) > 1 {
			name += "-" + strconv.Itoa(index+1)
		}
		var err error
		if dirs[index], err = m.WorkDir.Cluster(name); err != nil {
			return nil, err
		}
	}
	return dirs, nil
}

var notForFileNames = regexp.MustCompile(`[^A-Za-z0-9.-]+`)

// artifactDirs gives each of several versions a directory that is named after it.
func artifactDirs(options RunOptions) ([]string, error) {
	dirs := make([]string, len(options.Configs))
	if options.Artifacts == "" {
		return dirs, nil
	}
	parent, err := filepath.Abs(options.Artifacts)
	if err != nil || len(dirs) == 1 {
		return []string{parent}, err
	}
	for index, loaded := range options.Configs {
		name := strings.Trim(notForFileNames.ReplaceAllString(loaded.Cluster.Options.KubeVersion, "_"), "_.")
		dir := filepath.Join(parent, name)
		if name == "" || slices.Contains(dirs, dir) {
			dir = filepath.Join(parent, name+"_"+strconv.Itoa(index+1))
		}
		dirs[index] = dir
	}
	return dirs, nil
}

// publish writes the results wherever they are wanted. Stdout is the command's alone.
func (m *Manager) publish(ctx context.Context, results job.Results, options RunOptions) error {
	var script []string
	for _, file := range []string{options.JUnit, options.Summary} {
		if file != "" {
			script = append(script, remark("Write the results to "+file))
		}
	}
	return m.run(ctx, quick(func() (err error) {
		if len(results) > 1 {
			err = results.WriteTable(m.Console.Err)
		}
		return errors.Join(err, writeJUnit(results, options), appendSummary(results, options))
	}, script...))
}

// writeJUnit, like appendSummary, names the program without its arguments, which may hold secrets.
func writeJUnit(results job.Results, options RunOptions) error {
	if options.JUnit == "" {
		return nil
	}
	return save(options.JUnit, func(out io.Writer) error { return results.WriteJUnit(out, options.Job.Command[0]) })
}

func appendSummary(results job.Results, options RunOptions) error {
	if options.Summary == "" {
		return nil
	}
	file, err := os.OpenFile(options.Summary, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return fmt.Errorf("write the step summary: %w; unset GITHUB_STEP_SUMMARY to have none", err)
	}
	return errors.Join(results.WriteSummary(file, options.Job.Command[0]), file.Close())
}
