package download

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestExport(t *testing.T) {
	test, err := os.Executable()
	must(t, err)
	self, dir := filepath.Join(t.TempDir(), "self"), filepath.Join(t.TempDir(), "new", "bin")
	must(t, copyProgram(test, self))
	paths, err := Export(self, dir)
	must(t, err)
	must(t, os.Remove(self))
	// An export can even renew itself.
	_, err = Export(paths[0], dir)
	must(t, err)
	wantEntries(t, dir, 5)

	first, err := os.Stat(paths[0])
	must(t, err)
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !os.SameFile(first, info) {
			t.Errorf("%s is no link to %s: %v", path, paths[0], err)
		}
	}
	must(t, exec.CommandContext(t.Context(), filepath.Join(dir, "kubectl"), "-test.list=none").Run())
}

func TestExportKeepsOthersFiles(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	dir := t.TempDir()
	theirs := write(t, filepath.Join(dir, "kubectl"), "theirs")
	must(t, os.Symlink("nowhere", filepath.Join(dir, "kube-scheduler")))
	_, err = Export(self, dir)
	wantError(t, err, "already has kube-scheduler, kubectl")
	_, err = Export(self, theirs)
	wantError(t, err, "not a directory")
	wantProgram(t, theirs, "theirs")
	wantEntries(t, dir, 2)
}
