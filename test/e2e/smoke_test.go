//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"testing"
)

// The script runs only for releases and on macOS, where a bug in it would be found late.
func TestSmokeScriptPassesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	command := exec.Command("../../release/smoke")
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, coverVariable()}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("it left %v (error %v)", left, err)
	}
}
