//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// containersConfVariable names the file that .ci/podman writes.
const containersConfVariable = "KWOKCTL_TEST_CONTAINERS_CONF"

// needPodman skips a test where podman is not set up, and fails it under CI.
func needPodman(t *testing.T) {
	t.Helper()
	if os.Getenv(containersConfVariable) != "" {
		return
	}
	stop := t.Skipf
	if os.Getenv("CI") != "" {
		stop = t.Fatalf
	}
	stop("this test needs podman: export %s=$(.ci/podman)", containersConfVariable)
}

// podman returns the stdout of podman. An error holds its stderr.
func podman(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*waitTimeout)
	defer cancel()
	var stderr strings.Builder
	command := exec.CommandContext(ctx, "podman", args...)
	command.Env = append(os.Environ(), "CONTAINERS_CONF="+os.Getenv(containersConfVariable))
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("podman %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), err
}
