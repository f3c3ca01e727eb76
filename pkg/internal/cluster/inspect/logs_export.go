package inspect

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
)

// ExportLogs copies the configuration and every log, without secrets, into parent/NAME, or into
// the cluster's directory if parent is empty.
func ExportLogs(ctx context.Context, c *handle.Cluster, parent string) error {
	target := c.Dir.Path("export", "logs")
	if parent != "" {
		target = filepath.Join(parent, c.Dir.Name())
	} else if err := c.Dir.RequireOwn(); err != nil {
		return err
	}
	marker := filepath.Join(target, filepath.Base(c.Dir.ConfigFile()))
	if _, err := os.Stat(marker); err == nil {
		return fmt.Errorf("%s already holds an export: remove it, or name another directory", target)
	}
	components := filepath.Join(target, "components")
	info := filepath.Join(target, c.Config.Options.Runtime+"-info.txt")
	var mask dump.Mask
	audit := dump.Mask.Audit
	steps := []step.Step{
		step.Func(func() error {
			// Continue on an error: logs are needed most when the API server is down.
			var err error
			if mask, err = Mask(ctx, c); err != nil {
				audit = dump.Mask.AuditMetadata
				c.Console.Warn(fmt.Sprintf("only keys, tokens and bodies are taken out of the logs, not the values of Secrets: %v", err))
			}
			return nil
		}, step.Comment("Take keys, tokens and the values of Secrets out of what is copied")),
		step.Func(func() error { return os.MkdirAll(components, 0o755) }, ui.Command("mkdir", "-p", components)),
		step.Func(func() error { return writeInfo(ctx, c, info) }, step.Comment("Describe the cluster in "+info)),
	}
	for _, name := range c.LogNames() {
		hide := dump.Mask.Log
		if name == workdir.AuditLog {
			hide = func(mask dump.Mask, log string) string { return audit(mask, log) }
		}
		from, to := c.Dir.Log(name), filepath.Join(components, name+".log")
		steps = append(steps, step.Func(func() error { return saveMasked(from, to, mask, hide) }, ui.Command("cp", from, to)))
	}
	if len(c.Dir.PodLogs()) > 0 {
		steps = append(steps, step.Func(func() error { return savePodLogs(c, target, mask) },
			step.Comment("Copy the logs of the containers that run to "+filepath.Join(target, PodLogsDir))))
	}
	// The configuration marks a complete export, so it is written last.
	if err := c.Run(ctx, append(steps, step.Func(func() error { return saveConfig(c, marker) }, ui.Command("cp", c.Dir.ConfigFile(), marker)))...); err != nil {
		return err
	}
	c.Done("Exported logs to " + target)
	return nil
}

// saveConfig writes the stored configuration without the values of the components' environment variables.
func saveConfig(c *handle.Cluster, path string) error {
	stored, err := c.Dir.Load()
	if err != nil {
		return err
	}
	for _, variable := range envVars(stored) {
		variable.Value = dump.Redacted
	}
	for index, item := range stored.Options.Apply {
		if chart, _ := config.ParseChart(item); chart != nil {
			stored.Options.Apply[index] = chart.WithoutSecrets(dump.Redacted).String()
		}
	}
	return WriteFile(path, func(out io.Writer) error { return ui.Encode(out, "yaml", stored) })
}

func writeInfo(ctx context.Context, c *handle.Cluster, path string) error {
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

// SaveLogs writes masked copies of the logs into dir. It leaves out the audit log, which can hold whole
// Secrets and tokens.
func SaveLogs(c *handle.Cluster, dir string, mask dump.Mask) error {
	problems := []error{savePodLogs(c, dir, mask)}
	for _, name := range c.LogNames() {
		if name != workdir.AuditLog {
			problems = append(problems, saveMasked(c.Dir.Log(name), filepath.Join(dir, name+".log"), mask, dump.Mask.Log))
		}
	}
	return errors.Join(problems...)
}

// WriteFile creates a file, and its directory, with what write produces.
func WriteFile(path string, write func(io.Writer) error) error {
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
