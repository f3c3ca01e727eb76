package kwoktest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// holdScript is the command of `kwokctl run`. It says where the cluster and a
// scratch directory are, and waits for its exit code. If this process dies,
// the kernel closes the pipe, which ends the wait too.
const holdScript = `dir=$(mktemp -d) || exit
trap 'rm -rf "$dir"' EXIT
trap 'exit 0' HUP INT PIPE TERM
printf '%s\000' "$KWOK_CLUSTER" "$KUBECONFIG" "$dir"
read -r code
exit "${code:-0}"`

// holder is a `kwokctl run` that keeps a cluster for as long as its standard input is open.
type holder struct {
	name, kubeconfig, scratch string

	args    []string
	command *exec.Cmd
	stdin   io.WriteCloser
	// stderr is a file with no name. A pipe would break when this process dies, before kwokctl has cleaned up.
	stderr *os.File
	// exited is closed once exitErr is set.
	exited  chan struct{}
	exitErr error
	// seen is how much of stderr has been read.
	seen int64
}

func hold(ctx context.Context, p program, flags []string) (*holder, error) {
	h := &holder{args: append([]string{"run"}, flags...), exited: make(chan struct{})}
	h.command = p.command(context.Background(), h.args...)
	h.command.Args = append(h.command.Args, "--", "/bin/sh", "-c", holdScript)
	stdout, err := h.launch()
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", p.path, err)
	}
	defer func() { _ = stdout.Close() }()

	stopWatching := context.AfterFunc(ctx, func() { _ = h.command.Process.Signal(syscall.SIGTERM) })
	err = h.readClusterInfo(stdout)
	if stopWatching() && err == nil {
		h.unread()
		return h, nil
	}
	return nil, h.startError(ctx, p)
}

func (h *holder) launch() (stdout io.ReadCloser, err error) {
	if h.stderr, err = os.CreateTemp("", "kwoktest-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = h.stderr.Close()
		}
	}()
	if err := os.Remove(h.stderr.Name()); err != nil {
		return nil, err
	}
	h.command.Stderr = h.stderr
	detach(h.command)
	if h.stdin, err = h.command.StdinPipe(); err != nil {
		return nil, err
	}
	if stdout, err = h.command.StdoutPipe(); err != nil {
		return nil, err
	}
	if err := h.command.Start(); err != nil {
		return nil, err
	}
	// This also keeps stdin from the garbage collector, which would close it.
	go func() {
		h.exitErr = h.command.Wait()
		close(h.exited)
	}()
	return stdout, nil
}

func (h *holder) readClusterInfo(stdout io.Reader) error {
	reader := bufio.NewReader(stdout)
	for _, field := range []*string{&h.name, &h.kubeconfig, &h.scratch} {
		text, err := reader.ReadString(0)
		if err != nil {
			return err
		}
		*field = strings.TrimSuffix(text, "\x00")
	}
	return nil
}

// startError waits for a kwokctl that made no cluster to exit, and returns the reason.
func (h *holder) startError(ctx context.Context, p program) error {
	output := h.end()
	switch {
	case ctx.Err() != nil:
		return commandError(h.args, context.Cause(ctx), output)
	case h.exitErr == nil:
		return commandError(h.args, errors.New("made no cluster; check $"+binaryVariable+" and WithFlags"), output)
	case strings.Contains(output, `unknown command "run"`):
		return fmt.Errorf("%s has no `run` command, so it is an older kwokctl or kwok's; install ours with `%s`, or set %s to its path",
			p.path, howToInstall, binaryVariable)
	}
	return commandError(h.args, h.exitErr, output)
}

// release ends the cluster, and returns what kwokctl has printed since the start.
// If the tests failed, kwokctl prints what is stuck, and respects --keep-on-failure.
func (h *holder) release(failed bool) (string, error) {
	code := 0
	if failed {
		code = 1
	}
	// If kwokctl has gone already, its exit code tells more than this error would.
	_, _ = fmt.Fprintln(h.stdin, code)
	output := h.end()
	if h.exitErr != nil && h.command.ProcessState.ExitCode() != code {
		return "", commandError(h.args, h.exitErr, output)
	}
	// The shell fails only to signal that the tests did, so its message would mislead.
	return strings.Replace(output, "\nError: /bin/sh exited with code 1", "", 1), nil
}

func (h *holder) end() (output string) {
	_ = h.stdin.Close()
	<-h.exited
	defer func() { _ = h.stderr.Close() }()
	return h.unread()
}

// unread returns what is new in stderr. It leaves the file's offset, which kwokctl shares, alone.
func (h *holder) unread() string {
	text, err := io.ReadAll(io.NewSectionReader(h.stderr, h.seen, math.MaxInt64-h.seen))
	if err != nil {
		return fmt.Sprintf("(read kwokctl's output: %v)", err)
	}
	h.seen += int64(len(text))
	return strings.TrimSpace(string(text))
}
