// Package atomicfile writes files that appear complete or not at all, even after a crash.
package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WriteFile is os.WriteFile, made atomic and durable.
func WriteFile(path string, data []byte, perm os.FileMode) error {
	// The temporary file is in the same directory, so that it is removed with it.
	return renameio.WriteFile(path, data, perm, renameio.WithTempDir(filepath.Dir(path)))
}

// Create writes a new file that only its owner can read, such as a snapshot, and refuses
// to replace one. It checks the path before it calls fill, which may be slow.
func Create(path string, fill func(*os.File) error) error {
	if err := requireAbsent(path); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return cannotCreate(path, err)
	}
	defer func() { _ = file.Cleanup() }()
	if err := cmp.Or(fill(file.File), requireAbsent(path)); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// CreateInPlace is Create for a file that has its own end mark, and whose start is worth keeping after a crash.
func CreateInPlace(path string) (*os.File, error) {
	if err := requireAbsent(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, cannotCreate(path, err)
	}
	return file, nil
}

func cannotCreate(path string, err error) error {
	return fmt.Errorf("write %s: %w; choose a path in a directory that exists and that you may write to", path, cmp.Or(errors.Unwrap(err), err))
}

func requireAbsent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists: remove it, or give another --path", path)
	}
	return nil
}
