package download

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// queryTimeout allows for macOS, which scans a large program before its first run.
	queryTimeout = 15 * time.Second
	maxOutput    = 16 << 10
)

// queryVersion returns what the program prints when asked for its version. It is no error if the
// program rejects the flag or hangs, as it has then shown that it can run.
func queryVersion(ctx context.Context, path, component string, loader []string) (string, error) {
	args := []string{"--version"}
	if component == kubectl {
		args = []string{"version", "--client", "-o", "json"}
	}
	var env []string
	if component == etcd {
		env = EtcdEnv(nil, runtime.GOARCH)
	}
	return query(ctx, path, loader, args, env)
}

func query(ctx context.Context, path string, loader, args, env []string) (string, error) {
	// Otherwise a bare name would be looked up in the PATH.
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	argv := slices.Concat(loader, []string{path}, args)
	limited, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	output, err := run(limited, argv, env)
	// A file that was just written is busy while any child, forked meanwhile, has yet to exec.
	for errors.Is(err, syscall.ETXTBSY) && limited.Err() == nil {
		time.Sleep(10 * time.Millisecond)
		output, err = run(limited, argv, env)
	}

	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err == nil, errors.Is(err, exec.ErrWaitDelay), limited.Err() != nil:
		return output, nil
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("it cannot run here: the interpreter or dynamic loader that it names is missing")
	case !errors.As(err, &exit):
		return "", fmt.Errorf("it cannot run here: %w", err)
	case exit.ExitCode() < 0, exit.ExitCode() == 126, exit.ExitCode() == 127:
		// A crash, or a shell or loader that found nothing to run.
		firstLine, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
		return "", fmt.Errorf("it cannot run here: %s ended with %w, and printed %q", strings.Join(args, " "), err, firstLine)
	}
	return output, nil
}

func run(ctx context.Context, argv, env []string) (string, error) {
	var output limitedBuffer
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Env = append(command.Environ(), env...)
	command.Stdout, command.Stderr = &output, &output
	// A wrapper script must not leave its child behind.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	err := command.Run()
	return string(output), err
}

// limitedBuffer keeps the start of what is written to it.
type limitedBuffer []byte

func (h *limitedBuffer) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxOutput-len(*h))]...)
	return len(p), nil
}
