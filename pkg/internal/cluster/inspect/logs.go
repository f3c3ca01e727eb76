// Package inspect reads a cluster without changing it: logs, profiles, port
// forwarding, reports, scheduling decisions, versions and workload readiness.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// Logs copies a log to out. With follow it goes on until ctx ends or the cluster is deleted.
func Logs(ctx context.Context, c *handle.Cluster, name string, follow bool, out io.Writer) error {
	if !slices.Contains(c.LogNames(), name) {
		if name == workdir.AuditLog {
			return fmt.Errorf("cluster %q keeps no audit log: create it with --kube-audit-policy", c.Dir.Name())
		}
		return fmt.Errorf("cluster %q has no component %q; there are logs of %s", c.Dir.Name(), name, strings.Join(c.LogNames(), ", "))
	}
	path := c.Dir.Log(name)
	if !follow {
		return c.Run(ctx, step.Func(func() error { return copyLog(out, path) }, ui.Command("cat", path)))
	}
	return c.Run(ctx, step.Func(func() error {
		for ctx.Err() == nil && c.Dir.Exists() {
			if err := followFile(ctx, out, path); err != nil {
				return err
			}
		}
		return nil
	}, ui.Command("tail", "-F", "-n", "+1", path)))
}

// copyLog treats a log that does not exist yet as empty.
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
	err = wait.PollUntilContextCancel(ctx, period, true, func(context.Context) (replaced bool, err error) {
		current, statErr := os.Stat(path)
		_, err = io.Copy(out, file)
		return statErr != nil || !os.SameFile(opened, current), err
	})
	if wait.Interrupted(err) {
		return nil
	}
	return err
}
