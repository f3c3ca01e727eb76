// Package configfile rewrites and removes the user's configuration files.
package configfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
)

// Rewrite replaces files atomically, and replaces none until all the new contents are on disk. Each file
// keeps its mode and owner, and a symbolic link stays a link.
func Rewrite(ctx context.Context, runner *step.Runner, files ...plan.File) error {
	var script []string
	for _, file := range files {
		script = append(script, step.WriteCommand(file.Path, file.Content))
	}
	return runner.Run(ctx, step.Func(func() error {
		var pending []*renameio.PendingFile
		defer func() {
			for _, temp := range pending {
				_ = temp.Cleanup()
			}
		}()
		for _, file := range files {
			if current, err := os.ReadFile(file.Path); err == nil && bytes.Equal(current, file.Content) {
				continue
			}
			temp, err := writeTemp(file)
			if err != nil {
				return fmt.Errorf("write %s: %w; no file was changed", file.Path, err)
			}
			pending = append(pending, temp)
		}
		var problems []error
		for _, temp := range pending {
			problems = append(problems, temp.CloseAtomicallyReplace())
		}
		return errors.Join(problems...)
	}, script...))
}

func writeTemp(file plan.File) (*renameio.PendingFile, error) {
	target, err := filepath.EvalSymlinks(file.Path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Readlink(file.Path); err == nil {
			return nil, errors.New("it links to a file that is missing: restore that, or remove the link")
		}
		target, err = file.Path, os.MkdirAll(filepath.Dir(file.Path), 0o700)
	}
	if err != nil {
		return nil, err
	}
	info, statErr := os.Stat(target)
	// Respect a read-only mode even as root, because the user set it on purpose.
	if statErr == nil && info.Mode()&0o222 == 0 {
		return nil, errors.New("it is read-only: make it writable")
	}
	temp, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)),
		renameio.WithStaticPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return nil, err
	}
	if statErr == nil {
		if owner, ok := info.Sys().(*syscall.Stat_t); ok {
			err = temp.Chown(int(owner.Uid), int(owner.Gid))
		}
	}
	if err == nil {
		_, err = temp.Write(file.Content)
	}
	if err = errors.Join(err, temp.Sync()); err != nil {
		return nil, errors.Join(err, temp.Cleanup())
	}
	return temp, nil
}

// Remove removes the work directory's configuration file.
func Remove(ctx context.Context, runner *step.Runner, path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist, so the defaults apply already", path)
	}
	return runner.Run(ctx, step.Func(func() error { return os.Remove(path) }, ui.Command("rm", path)))
}
