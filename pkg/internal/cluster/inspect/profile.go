package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// Profile asks for a pprof profile of a daemon.
type Profile struct {
	// CPU is how long to sample, unless Heap is set.
	CPU  time.Duration
	Heap bool
	// Path is "-" for stdout, and empty for a file named after the kind.
	Path string
}

// SaveProfile writes a profile. It replaces the file only once the profile is complete.
func SaveProfile(ctx context.Context, c *handle.Cluster, profile Profile) error {
	if err := c.RequireRunning(); err != nil {
		return err
	}
	title, path := fmt.Sprintf("Profiling the CPU for %s", profile.CPU), cmp.Or(profile.Path, "cpu.pprof")
	if profile.Heap {
		title, path = "Profiling the heap", cmp.Or(profile.Path, "heap.pprof")
	}
	err := c.Run(ctx, step.Step{
		Title:  title,
		Script: []string{step.Comment("Write a profile of the daemon to " + ui.Command(path))},
		Do: func(ctx context.Context, _ step.Progress) error {
			write := func(out io.Writer) error { return writeProfile(ctx, c, profile, out) }
			if path == "-" {
				return write(c.Console.Out)
			}
			return replaceOutput(path, write)
		},
	})
	if err != nil {
		return err
	}
	return c.Do(func() error {
		warnOfChildProcesses(ctx, c)
		if path != "-" {
			c.Console.Info(fmt.Sprintf("Wrote %s. Read it with: %s", path, ui.Command("go", "tool", "pprof", "-top", path)))
		}
		return nil
	})
}

func writeProfile(ctx context.Context, c *handle.Cluster, profile Profile, out io.Writer) error {
	client, err := c.Daemon(ctx)
	if err != nil {
		return err
	}
	var data []byte
	if profile.Heap {
		data, err = client.HeapProfile(ctx)
	} else {
		data, err = client.CPUProfile(ctx, profile.CPU)
	}
	if errors.Is(err, daemonapi.ErrUnreachable) {
		return fmt.Errorf("%w; if it was stopped meanwhile, start it with %s", err, c.CommandFor("start", "cluster"))
	}
	if err != nil {
		return err
	}
	_, err = out.Write(data)
	return err
}

// replaceOutput checks that the path is writable before it calls write, which is slow.
func replaceOutput(path string, write func(io.Writer) error) error {
	// The rename would replace a link or a device, such as /dev/stdout, itself.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: give --output a file, or - for stdout", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644))
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // Its path is the temporary one.
	}
	if err != nil {
		return fmt.Errorf("write %s: %w; give --output a file in a directory that you may write to", path, err)
	}
	defer func() { _ = file.Cleanup() }()
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func warnOfChildProcesses(ctx context.Context, c *handle.Cluster) {
	var children []string
	for _, component := range c.Status(ctx).Components {
		if component.Mode == daemonapi.Child {
			children = append(children, component.Name)
		}
	}
	if len(children) > 0 {
		c.Console.Warn("the profile lacks what runs in processes of its own: " + strings.Join(children, ", "))
	}
}
