package cluster

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
)

// ExportLogs copies the configuration and every log, without secrets, into parent/NAME, or into
// the cluster's directory if parent is empty.
func (c *Cluster) ExportLogs(ctx context.Context, parent string) error {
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
	steps := []step{
		quick(func() error {
			// Logs are wanted most when the API server is down.
			var err error
			if mask, err = c.mask(ctx); err != nil {
				audit = dump.Mask.AuditMetadata
				c.manager.Console.Warn(fmt.Sprintf("only keys, tokens and bodies are taken out of the logs, not the values of Secrets: %v", err))
			}
			return nil
		}, remark("Take keys, tokens and the values of Secrets out of what is copied")),
		quick(func() error { return os.MkdirAll(components, 0o755) }, ui.Command("mkdir", "-p", components)),
		quick(func() error { return c.writeInfo(ctx, info) }, remark("Describe the cluster in "+info)),
	}
	for _, name := range c.LogNames() {
		hide := dump.Mask.Log
		if name == workdir.AuditLog {
			hide = func(mask dump.Mask, log string) string { return audit(mask, log) }
		}
		from, to := c.Dir.Log(name), filepath.Join(components, name+".log")
		steps = append(steps, quick(func() error { return saveMasked(from, to, mask, hide) }, ui.Command("cp", from, to)))
	}
	// It marks a whole export, so it goes last.
	if err := c.manager.run(ctx, append(steps, quick(func() error { return c.saveConfig(marker) }, ui.Command("cp", c.Dir.ConfigFile(), marker)))...); err != nil {
		return err
	}
	if !c.manager.DryRun {
		c.manager.Console.Info("Exported logs to " + target)
	}
	return nil
}

// saveConfig leaves out the values of components' variables.
func (c *Cluster) saveConfig(path string) error {
	stored, err := c.Dir.Load()
	if err != nil {
		return err
	}
	for variable := range variablesOf(stored) {
		variable.Value = dump.Redacted
	}
	return save(path, func(out io.Writer) error { return ui.Encode(out, "yaml", stored) })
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
