// Package anymode removes files that a container has written, whatever modes it gave them.
package anymode

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll is os.RemoveAll that also removes directories which their owner may not read or write.
// It follows no link, and changes nothing outside path.
func RemoveAll(path string) error {
	err := os.RemoveAll(path)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	path = filepath.Clean(path)
	parent, openErr := os.OpenRoot(filepath.Dir(path))
	if openErr != nil {
		return err
	}
	defer func() { _ = parent.Close() }()
	if info, err := parent.Lstat(filepath.Base(path)); err == nil && info.IsDir() {
		allowAccess(parent, filepath.Base(path))
	}
	return os.RemoveAll(path)
}

// allowAccess gives the owner all rights to a directory and to those below it. It reports
// no error, as the removal that follows names the file that is left.
func allowAccess(parent *os.Root, name string) {
	_ = parent.Chmod(name, 0o700)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer func() { _ = dir.Close() }()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			allowAccess(dir, entry.Name())
		}
	}
}
