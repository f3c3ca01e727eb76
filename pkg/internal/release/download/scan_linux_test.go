package download

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestScanSkipsProgramsOfAnotherPlatform(t *testing.T) {
	// This test's own binary, with another GOOS in its build info and an ELF machine that no kernel runs.
	program := testutil.Must(os.ReadFile(testutil.Must(os.Executable())(t)))(t)
	program = bytes.ReplaceAll(program, []byte("GOOS=linux"), []byte("GOOS=plan9"))
	const machineOffset = 18
	copy(program[machineOffset:], []byte{0xff, 0xff})
	dir := t.TempDir()
	write(t, filepath.Join(dir, "plan9", "etcd"), string(program))
	_, err := Scan(t.Context(), []string{dir})
	testutil.WantError(t, err, "it was built for plan9/")

	native := write(t, filepath.Join(dir, "linux", "etcd"), prints("etcd Version: 3.5.21"))
	if found, err := Scan(t.Context(), []string{dir}); err != nil || len(found) != 1 || found[0].Path != native {
		t.Errorf("got %v, %v; want only %s", found, err, native)
	}
}
