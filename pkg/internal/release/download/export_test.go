package download

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestExport(t *testing.T) {
	test, err := os.Executable()
	testutil.NoError(t, err)
	self, dir := filepath.Join(t.TempDir(), "self"), filepath.Join(t.TempDir(), "new", "bin")
	testutil.NoError(t, copyProgram(test, self))
	paths, err := Export(self, dir)
	testutil.NoError(t, err)
	testutil.NoError(t, os.Remove(self))
	// An export can even renew itself.
	_, err = Export(paths[0], dir)
	testutil.NoError(t, err)
	wantEntries(t, dir, 5)

	first, err := os.Stat(paths[0])
	testutil.NoError(t, err)
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !os.SameFile(first, info) {
			t.Errorf("%s is no link to %s: %v", path, paths[0], err)
		}
	}
	testutil.NoError(t, exec.CommandContext(t.Context(), filepath.Join(dir, "kubectl"), "-test.list=none").Run())
}

func TestExportKeepsOthersFiles(t *testing.T) {
	self, err := os.Executable()
	testutil.NoError(t, err)
	dir := t.TempDir()
	theirs := write(t, filepath.Join(dir, "kubectl"), "theirs")
	testutil.NoError(t, os.Symlink("nowhere", filepath.Join(dir, "kube-scheduler")))
	_, err = Export(self, dir)
	testutil.WantError(t, err, "already has kube-scheduler, kubectl")
	_, err = Export(self, theirs)
	testutil.WantError(t, err, "not a directory")
	wantProgram(t, theirs, "theirs")
	wantEntries(t, dir, 2)
}
