// Package container puts a cluster's daemon into a container, through the
// command line that docker, podman and nerdctl share.
package container

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// Engine is the name of the program that runs containers, which is also that of the runtime.
type Engine string

func (e Engine) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, string(e), args...)
	// The directory of a cluster may be gone by the time that its container is removed.
	command.Dir = "/"
	// Unlike SIGKILL, this lets the engine remove its temporary files.
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	return command
}

func (e Engine) output(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := e.command(ctx, args...)
	command.Stdin, command.Stderr = stdin, &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("`%s %s`: %s", e, strings.Join(args, " "), cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSpace(string(stdout)), nil
}

func (e Engine) run(ctx context.Context, args ...string) error {
	_, err := e.output(ctx, nil, args...)
	return err
}

// Check says why the engine cannot be used, if it is not installed.
func (e Engine) Check() error {
	if _, err := exec.LookPath(string(e)); err != nil {
		return fmt.Errorf("runtime %s needs the program %[1]s, which is not on PATH: install it, or use the default runtime, which needs no container", e)
	}
	return nil
}

// user returns the UID and GID that the daemon needs in the container, so that we own its files on the host.
func (e Engine) user(ctx context.Context) (string, error) {
	// Rootless or not, podman maps root to the user who runs it.
	if e == config.Podman {
		return rootUser, nil
	}
	options, err := e.output(ctx, nil, "info", "--format", "{{json .SecurityOptions}}")
	if err != nil {
		return "", fmt.Errorf("%w; start %s and check that you may use it, or use the default runtime", err, e)
	}
	if strings.Contains(options, "name=rootless") {
		return rootUser, nil
	}
	return e.defaultUser(), nil
}

const rootUser = "0:0"

// defaultUser is what user returns for an engine with a default setup.
func (e Engine) defaultUser() string {
	if e == config.Podman {
		return rootUser
	}
	return fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
}
