// Package e2e drives the built kwokctl as a user does. Most tests are the
// stories in testdata, whose commands script_test.go lists.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binaryVariable names the kwokctl under test. Without it, one is built.
const binaryVariable = "KWOKCTL_BINARY"

func TestMain(m *testing.M) {
	code, err := runWithBinary(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// runWithBinary runs the tests with kwokctl first in PATH.
func runWithBinary(m *testing.M) (int, error) {
	dir, err := os.MkdirTemp("", "kwokctl-e2e-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := provideBinary(filepath.Join(dir, "kwokctl")); err != nil {
		return 0, err
	}
	if err := os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

func provideBinary(path string) error {
	given := os.Getenv(binaryVariable)
	if given == "" {
		// These are the Makefile's flags, so its build cache serves.
		build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", path, "../../cmd/kwokctl")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build kwokctl: %w\n%s", err, output)
		}
		return nil
	}
	absolute, err := filepath.Abs(given)
	if err == nil {
		_, err = exec.LookPath(absolute)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", binaryVariable, err)
	}
	return os.Symlink(absolute, path)
}
