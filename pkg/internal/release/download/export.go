package download

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Export writes each of the Components into dir as a copy of the executable self, and returns their paths.
// It replaces an earlier export, even one that is running. Any other file in the way is an error, and nothing changes.
func Export(self, dir string) ([]string, error) {
	own, err := buildinfo.ReadFile(self)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory; choose another path", dir)
	}
	var paths, foreign []string
	for _, component := range Components() {
		path := filepath.Join(dir, component)
		paths = append(paths, path)
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() || !isBuildOf(path, own.Path) {
			foreign = append(foreign, component)
		}
	}
	if len(foreign) > 0 {
		return nil, fmt.Errorf("%s already has %s, which kwokctl did not export; choose another directory, or remove what is in the way",
			dir, strings.Join(foreign, ", "))
	}
	if err := export(self, dir); err != nil {
		return nil, fmt.Errorf("export to %s: %w; choose a directory that you can write to, and that has room", dir, err)
	}
	return paths, nil
}

func isBuildOf(path, mainPackage string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && info.Path == mainPackage
}

// export writes all the programs to a temporary directory before it moves the first into place.
func export(self, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(dir, ".export-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	// A link to self would change with it, if it were overwritten in place.
	first := filepath.Join(staging, Components()[0])
	if err := copyProgram(self, first); err != nil {
		return err
	}
	for _, component := range Components()[1:] {
		if path := filepath.Join(staging, component); os.Link(first, path) != nil {
			if err := copyProgram(first, path); err != nil {
				return err
			}
		}
	}
	for _, component := range Components() {
		if err := os.Rename(filepath.Join(staging, component), filepath.Join(dir, component)); err != nil {
			return err
		}
	}
	return nil
}

func copyProgram(from, to string) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, original)
	return errors.Join(err, file.Sync(), file.Close())
}
