package cluster

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/dump"
	"github.com/kwokctl/kwokctl/pkg/internal/state"
	"github.com/kwokctl/kwokctl/pkg/internal/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/version"
)

// ExportLogs copies the configuration and every log, without secrets, into parent/NAME, or into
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
	var mask dump.Mask
	maskStep := func(from, to string, hide func(dump.Mask, string) string) step {
		return quick(func() error { return saveMasked(from, to, mask, hide) }, ui.Command("cp", from, to))
	}
	steps := []step{
		quick(func() error {
			// Logs are wanted most when the API server is down.
			var err error
			if mask, err = c.mask(ctx); err != nil {
				c.manager.Console.Warn(fmt.Sprintf("only keys, tokens and bodies are taken out of the logs, not the values of Secrets: %v", err))
			}
			return nil
		}, remark("Take keys, tokens and the values of Secrets out of what is copied")),
		quick(func() error { return os.MkdirAll(components, 0o755) }, ui.Command("mkdir", "-p", components)),
		quick(func() error { return c.writeInfo(ctx, info) }, remark("Describe the cluster in "+info)),
	}
	for _, name := range c.LogNames() {
		hide := dump.Mask.Log
		if name == state.AuditLog {
			hide = dump.Mask.Audit
		}
		steps = append(steps, maskStep(c.Dir.Log(name), filepath.Join(components, name+".log"), hide))
	}
	// It marks a whole export, so it goes last.
	if err := c.manager.run(ctx, append(steps, maskStep(c.Dir.ConfigFile(), marker, dump.Mask.Text))...); err != nil {
		return err
	}
	if !c.manager.DryRun {
		c.manager.Console.Info("Exported logs to " + target)
	}
	return nil
}

func saveMasked(from, to string, mask dump.Mask, hide func(dump.Mask, string) string) error {
	return save(to, func(out io.Writer) error {
		var text strings.Builder
		if err := copyLog(&text, from); err != nil {
			return err
		}
		_, err := io.WriteString(out, hide(mask, text.String()))
		return err
	})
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
