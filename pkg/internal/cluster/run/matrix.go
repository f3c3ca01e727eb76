package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/run/job"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// Options describe a `kwokctl run`.
type Options struct {
	Job job.Job
	// Configs has one cluster for each --kube-version.
	Configs []*config.Loaded
	// Name is the cluster's name. If it is empty, names are generated.
	Name string
	cluster.Timeouts
	KeepOnFailure bool
	// Artifacts is a directory. JUnit is a file to replace, and Summary one to add to. Each may be empty.
	Artifacts, JUnit, Summary string
}

// Run runs a job once for each configuration, each time on a new cluster that is removed afterwards.
// job.Code gives the exit code for the error.
func Run(ctx context.Context, m *cluster.Manager, options Options) error {
	dirs, err := runDirs(m, options)
	if err != nil {
		return err
	}
	artifacts, err := artifactDirs(options)
	if err != nil {
		return err
	}
	if err := m.Run(ctx, step.Func(func() error { return checkRun(m, options) })); err != nil {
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
		result := runOnce(ctx, m, dirs[index], loaded, artifacts[index], options)
		if several && result.Err != nil {
			m.Console.Result("Error: " + result.Err.Error())
		}
		results = append(results, result)
	}
	err = results.Err()
	if err == nil && results[len(results)-1].Skipped {
		err = options.Job.Signals.Interrupted()
	}
	return errors.Join(err, publish(context.WithoutCancel(ctx), m, results, options))
}

// checkRun finds the errors that can be found before a cluster is created.
func checkRun(m *cluster.Manager, options Options) error {
	// This also empties the file, so that an earlier result is not mistaken for this one.
	if options.JUnit != "" {
		if err := inspect.WriteFile(options.JUnit, func(io.Writer) error { return nil }); err != nil {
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

func runDirs(m *cluster.Manager, options Options) ([]workdir.Dir, error) {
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
func artifactDirs(options Options) ([]string, error) {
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

// publish writes the table, the JUnit file and the summary. It leaves stdout to the user's command.
func publish(ctx context.Context, m *cluster.Manager, results job.Results, options Options) error {
	var script []string
	for _, file := range []string{options.JUnit, options.Summary} {
		if file != "" {
			script = append(script, step.Comment("Write the results to "+file))
		}
	}
	return m.Run(ctx, step.Func(func() (err error) {
		if len(results) > 1 {
			err = results.WriteTable(m.Console.Err)
		}
		return errors.Join(err, writeJUnit(results, options), appendSummary(results, options))
	}, script...))
}

// writeJUnit, like appendSummary, names the program without its arguments, which may hold secrets.
func writeJUnit(results job.Results, options Options) error {
	if options.JUnit == "" {
		return nil
	}
	return inspect.WriteFile(options.JUnit, func(out io.Writer) error { return results.WriteJUnit(out, options.Job.Command[0]) })
}

func appendSummary(results job.Results, options Options) error {
	if options.Summary == "" {
		return nil
	}
	return inspect.AppendSummary(options.Summary, func(out io.Writer) error { return results.WriteSummary(out, options.Job.Command[0]) })
}
