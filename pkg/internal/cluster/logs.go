package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/state"
	"github.com/kwokctl/kwokctl/pkg/internal/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/version"
)

// LogNames are the logs that the cluster keeps.
func (c *Cluster) LogNames() []string {
	names := append(slices.Clone(c.Config.Options.Components), state.DaemonLog)
	if c.Config.Options.KubeAuditPolicy != "" {
		names = append(names, state.AuditLog)
	}
	return names
}

// Logs copies a log to out. With follow it goes on until ctx ends or the cluster is deleted.
func (c *Cluster) Logs(ctx context.Context, name string, follow bool, out io.Writer) error {
	if !slices.Contains(c.LogNames(), name) {
		if name == state.AuditLog {
			return fmt.Errorf("cluster %q keeps no audit log: create it with --kube-audit-policy", c.Dir.Name())
		}
		return c.requireComponent(name)
	}
	path := c.Dir.Log(name)
	if !follow {
		return c.manager.run(ctx, quick(func() error { return copyLog(out, path) }, ui.Command("cat", path)))
	}
	return c.manager.run(ctx, quick(func() error {
		for ctx.Err() == nil && c.Dir.Exists() {
			if err := followFile(ctx, out, path); err != nil {
				return err
			}
		}
		return nil
	}, ui.Command("tail", "-F", "-n", "+1", path)))
}

// copyLog takes a log that has not been begun for an empty one.
func copyLog(out io.Writer, path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(out, file)
	return err
}

// followFile returns when path names another file, as after a rotation or a restart.
func followFile(ctx context.Context, out io.Writer, path string) error {
	const period = 100 * time.Millisecond
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		time.Sleep(period)
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	opened, err := file.Stat()
	if err != nil {
		return err
	}
	for ; ctx.Err() == nil; time.Sleep(period) {
		current, statErr := os.Stat(path)
		if _, err := io.Copy(out, file); err != nil {
			return err
		}
		if replaced := statErr != nil || !os.SameFile(opened, current); replaced {
			break
		}
	}
	return nil
}

// ExportLogs copies the configuration and every log into parent/NAME, or into
// the cluster's directory if parent is empty.
func (c *Cluster) ExportLogs(ctx context.Context, parent string) error {
	target := c.Dir.Path("export", "logs")
	if parent != "" {
		target = filepath.Join(parent, c.Dir.Name())
	}
	marker := filepath.Join(target, filepath.Base(c.Dir.ConfigFile()))
	if _, err := os.Stat(marker); err == nil {
		return fmt.Errorf("%s already holds an export: remove it, or name another directory", target)
	}
	components := filepath.Join(target, "components")
	info := filepath.Join(target, c.Config.Options.Runtime+"-info.txt")
	steps := []step{
		quick(func() error { return os.MkdirAll(components, 0o755) }, ui.Command("mkdir", "-p", components)),
		quick(func() error { return c.writeInfo(ctx, info) }, remark("Describe the cluster in "+info)),
	}
	for _, name := range c.LogNames() {
		steps = append(steps, copyStep(c.Dir.Log(name), filepath.Join(components, name+".log")))
	}
	// It marks a whole export, so it goes last.
	if err := c.manager.run(ctx, append(steps, copyStep(c.Dir.ConfigFile(), marker))...); err != nil {
		return err
	}
	if !c.manager.DryRun {
		c.manager.Console.Info("Exported logs to " + target)
	}
	return nil
}

func copyStep(from, to string) step {
	return quick(func() error {
		file, err := os.Create(to)
		if err != nil {
			return err
		}
		return errors.Join(copyLog(file, from), file.Close())
	}, ui.Command("cp", from, to))
}

func (c *Cluster) writeInfo(ctx context.Context, path string) error {
	var text bytes.Buffer
	fmt.Fprintf(&text, "kwokctl %s %s (%s/%s)\n", version.Kwokctl(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if err := c.RequireRunning(); err != nil {
		fmt.Fprintln(&text, err)
	}
	if err := ui.Encode(&text, "yaml", c.Status(ctx).Components); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}
