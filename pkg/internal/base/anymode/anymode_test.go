package anymode

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// Modes do not stop root, so this shows most as an ordinary user.
func TestRemoveAllIgnoresModesAndFollowsNoLink(t *testing.T) {
	outside, top := t.TempDir(), filepath.Join(t.TempDir(), "top")
	kept := filepath.Join(outside, "kept")
	testutil.NoError(t, os.Mkdir(kept, 0o500))
	inner := filepath.Join(top, "closed", "read-only")
	testutil.NoError(t, errors.Join(
		os.MkdirAll(inner, 0o700),
		os.WriteFile(filepath.Join(inner, "file"), nil, 0),
		os.Symlink(kept, filepath.Join(inner, "link")),
		os.Symlink(outside, filepath.Join(top, "link")),
		os.Chmod(inner, 0o500), os.Chmod(filepath.Dir(inner), 0), os.Chmod(top, 0),
	))

	testutil.NoError(t, RemoveAll(top))
	if _, err := os.Lstat(top); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the directory is still there: %v", err)
	}
	if mode := testutil.Must(os.Stat(kept))(t).Mode().Perm(); mode != 0o500 {
		t.Errorf("a directory behind a link has the mode %o", mode)
	}
	testutil.NoError(t, RemoveAll(top))
}
