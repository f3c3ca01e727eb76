package download

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const thisPlatform = runtime.GOOS + "/" + runtime.GOARCH

// FetchRelease fetches one of the Components for this machine, with a digest where RequiresDigest
// says so, and refuses a program of another version. Only what it fetched appears in Releases.
func (c Cache) FetchRelease(ctx context.Context, mirrors Mirrors, component string, version *semver.Version) (Fetched, error) {
	return c.fetch(ctx, mirrors.Release(component, version, runtime.GOOS, runtime.GOARCH), request{
		requireDigest: RequiresDigest(component, runtime.GOOS),
		release:       &release{Component: component, Version: upstreamVersion(version), Platform: thisPlatform},
	})
}

func (r *release) equal(other *release) bool {
	return other != nil && other.Version != nil &&
		r.Component == other.Component && r.Platform == other.Platform && r.Version.Equal(other.Version)
}

func (q request) checkRelease(ctx context.Context, path string) error {
	want := q.release
	got, err := identify(ctx, path, want.Component)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", q.source, err)
	case got == nil:
		return fmt.Errorf("%s does not tell its version, so it is not release v%s of %s; check the mirror", q.source, want.Version, want.Component)
	case !got.Equal(want.Version):
		return fmt.Errorf("%s is %s v%s, not v%s; ask for that version, or put {version} in the mirror's prefix", q.source, want.Component, got, want.Version)
	}
	return nil
}

// Releases lists what FetchRelease has cached for this machine. It runs no program, and hashes only those whose size or time has changed.
func (c Cache) Releases(ctx context.Context) ([]Found, error) {
	var found []Found
	visit := func(name string, _ fs.DirEntry, err error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		name, isRecord := strings.CutSuffix(name, recordSuffix)
		if !isRecord {
			return nil
		}
		path := filepath.Join(c.Dir, name)
		if r := readRecord(path).Release; r != nil && r.Version != nil && r.Platform == thisPlatform {
			if _, ok := inspect(path); ok && checkExecutable(path) == nil {
				found = append(found, Found{Component: r.Component, Version: r.Version, Path: path})
			}
		}
		return nil
	}
	for _, scheme := range []string{"https", "http"} {
		if err := fs.WalkDir(os.DirFS(c.Dir), scheme, visit); err != nil {
			return nil, fmt.Errorf("read the cache in %s: %w", c.Dir, err)
		}
	}
	return found, nil
}
