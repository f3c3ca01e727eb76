// Package workdir is the work directory: where each cluster's files are, what
// is stored about it, and the lock that keeps two commands from changing it
// at once.
package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// WorkDir is the absolute path of the directory that holds all clusters.
type WorkDir string

// FindWorkDir returns $KWOK_WORKDIR, else ~/.kwok, else a temporary directory.
func FindWorkDir(getenv func(string) string) (WorkDir, error) {
	path, home := getenv("KWOK_WORKDIR"), getenv("HOME")
	switch rest, underHome := strings.CutPrefix(path, "~/"); {
	case underHome && home != "":
		path = filepath.Join(home, rest)
	case path != "":
	case home != "":
		path = filepath.Join(home, ".kwok")
	default:
		path = filepath.Join(os.TempDir(), "kwok")
		// Its kwok.yaml may name programs to run.
		if info, err := os.Lstat(path); err == nil && uidOf(info) != os.Getuid() {
			return "", fmt.Errorf("%s belongs to another user: set HOME or KWOK_WORKDIR", path)
		}
	}
	absolute, err := filepath.Abs(path)
	return WorkDir(absolute), err
}

// ConfigFile is the user's default configuration.
func (w WorkDir) ConfigFile() string { return filepath.Join(string(w), "kwok.yaml") }

// Cache holds downloads, unless the user moves it.
func (w WorkDir) Cache() string { return filepath.Join(string(w), "cache") }

// ClustersDir holds one directory for each cluster.
func (w WorkDir) ClustersDir() string { return filepath.Join(string(w), "clusters") }

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// Cluster returns the directory of the named cluster, which need not exist.
func (w WorkDir) Cluster(name string) (Dir, error) {
	if !validName.MatchString(name) {
		return "", fmt.Errorf("%q is not a valid cluster name: use 1 to 63 letters, digits, '-', '_' or '.', starting with a letter or digit", name)
	}
	return Dir(filepath.Join(w.ClustersDir(), name)), nil
}

// Dirs lists every cluster directory by name, also those still being created.
func (w WorkDir) Dirs() ([]Dir, error) {
	entries, err := os.ReadDir(w.ClustersDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list clusters: %w", err)
	}
	var dirs []Dir
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, Dir(filepath.Join(w.ClustersDir(), entry.Name())))
		}
	}
	return dirs, nil
}

// Clusters lists the clusters that exist, by name.
func (w WorkDir) Clusters() ([]Dir, error) {
	dirs, err := w.Dirs()
	return slices.DeleteFunc(dirs, func(dir Dir) bool { return !dir.Exists() }), err
}
