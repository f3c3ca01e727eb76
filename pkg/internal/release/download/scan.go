package download

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/sync/errgroup"
)

// scanDepth reaches DIR/VERSION/bin, and DIR/k8s/VERSION-OS-ARCH in setup-envtest's store.
const scanDepth = 2

// Found is a program on disk. Version is never nil.
type Found struct {
	Component string
	Version   *semver.Version
	Path      string
}

// Scan finds the Components in each directory and down to two levels below it, in the order given and
// the shallower first, with absolute paths. It skips files that are not executable, are built for
// another platform or have no known version. A broken program is an error, as is a directory with none to use.
func Scan(ctx context.Context, dirs []string) ([]Found, error) {
	var all []Found
	for _, dir := range dirs {
		found, err := scan(ctx, dir)
		if err != nil {
			return nil, err
		}
		for _, f := range found {
			if !slices.ContainsFunc(all, func(earlier Found) bool { return earlier.Path == f.Path }) {
				all = append(all, f)
			}
		}
	}
	return all, nil
}

func scan(ctx context.Context, dir string) ([]Found, error) {
	found, err := candidates(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("look for programs in %s: %w", dir, err)
	}
	skipped := make([]error, len(found))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i := range found {
		group.Go(func() (err error) {
			f := &found[i]
			if skipped[i] = checkExecutable(f.Path); skipped[i] != nil {
				return nil
			}
			if f.Version, err = Identify(ctx, f.Path, f.Component); errors.Is(err, errOtherPlatform) {
				skipped[i], err = err, nil
			} else if f.Version == nil {
				skipped[i] = fmt.Errorf("%s does not tell its version; name it with its component's -binary option", f.Path)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has none of %s, in itself or up to two levels below; check the path", dir, strings.Join(Components(), ", "))
	}
	if found = slices.DeleteFunc(found, func(f Found) bool { return f.Version == nil }); len(found) == 0 {
		return nil, fmt.Errorf("%s has no program that can be used:\n%w", dir, errors.Join(skipped...))
	}
	return found, nil
}

// candidates returns the files that have a component's name.
func candidates(ctx context.Context, root string) ([]Found, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	if _, err := os.ReadDir(root); err != nil {
		return nil, err
	}
	var found []Found
	visited := map[string]bool{}
	level := []string{root}
	for depth := 0; depth <= scanDepth; depth++ {
		var below []string
		for _, dir := range level {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			resolved, err := filepath.EvalSymlinks(dir)
			if err != nil || visited[resolved] {
				continue
			}
			visited[resolved] = true
			for _, component := range Components() {
				if path := filepath.Join(dir, component); checkRegular(path) == nil {
					found = append(found, Found{Component: component, Path: path})
				}
			}
			if depth < scanDepth {
				below = append(below, subdirectories(dir)...)
			}
		}
		level = below
	}
	return found, nil
}

// subdirectories gives none for a directory that cannot be read, such as lost+found. It leaves out
// hidden ones, where other programs keep what is not ready.
func subdirectories(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var dirs []string
	for _, entry := range entries {
		if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			dirs = append(dirs, path)
		}
	}
	return dirs
}
