// Package atomicfile writes snapshots: files that only their owner can read, that
// appear whole or not at all, and that replace none.
package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write finds out that the path is of no use before it calls fill, which takes long.
func Write(path string, fill func(*os.File) error) error {
	if err := requireAbsent(path); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return fmt.Errorf("write %s: %w; choose a path in a directory that exists and that you may write to", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { _ = file.Cleanup() }()
	if err := cmp.Or(fill(file.File), requireAbsent(path)); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func requireAbsent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists: remove it, or give another --path", path)
	}
	return nil
}
