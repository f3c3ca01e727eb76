// Package job runs the user's programs for `kwokctl run`, and formats their results.
package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

// The times between SIGTERM and SIGKILL.
const (
	commandGracePeriod = 10 * time.Second
	// sidecarGracePeriod matches the defaults of controller-runtime and the kubelet.
	sidecarGracePeriod = 30 * time.Second
)

// Job is a command, and the sidecars that run beside it.
type Job struct {
	// Command is a program and its arguments.
	Command []string
	// With are shell commands.
	With []string
	// Ready must all pass, within ReadyTimeout of the sidecars' start, before the command starts.
	Ready        []ReadyCheck
	ReadyTimeout time.Duration
	// Logs, unless empty, has a file for each sidecar that gets a copy of its output.
	Logs []*os.File
	// Console has the streams, which must be files.
	Console *ui.Console
	Signals *Signals
}

// Run starts the sidecars and the command with the given NAME=VALUE
// variables, and returns when the command has ended. The sidecars run on
// until end is called, which the caller must do also after an error.
// ctx ends only the wait until the sidecars are ready.
func (j Job) Run(ctx context.Context, env []string) (end func(), err error) {
	var sidecars []*sidecar
	end = func() { j.stopSidecars(sidecars) }
	stdin, _ := j.Console.In.(*os.File)
	stdout, _ := j.Console.Out.(*os.File)
	stderr, _ := j.Console.Err.(*os.File)
	if stdin == nil || stdout == nil || stderr == nil {
		return end, errors.New("a command needs standard streams that are files")
	}
	path, err := Find(j.Command[0], SearchPath(env))
	if err != nil {
		return end, err
	}
	devNull, err := os.Open(os.DevNull)
	if err != nil {
		return end, err
	}
	defer func() { _ = devNull.Close() }()

	if err := j.requireNotReady(ctx); err != nil {
		return end, err
	}
	exited := make(chan *sidecar, len(j.With))
	for index := range j.With {
		started, err := j.startSidecar(index, env, devNull, stderr)
		if err != nil {
			return end, fmt.Errorf("start --with number %d: %w", index+1, err)
		}
		sidecars = append(sidecars, started)
		go func() {
			<-started.Exited
			exited <- started
		}()
	}
	if err := j.awaitReady(ctx, exited); err != nil {
		return end, err
	}
	return end, j.runCommand(path, env, []*os.File{stdin, stdout, stderr}, exited)
}

func (j Job) runCommand(path string, env []string, files []*os.File, exited <-chan *sidecar) (err error) {
	passed := make(chan os.Signal, 8)
	signal.Notify(passed, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT)
	defer signal.Stop(passed)

	name := j.Command[0]
	var command *process.Group
	withTerminalStops(func() { command, err = process.StartGroup(path, j.Command, env, files) })
	if err != nil {
		return startError(name, err)
	}
	terminal := openTerminal()
	defer terminal.close()
	defer command.End(commandGracePeriod)
	// A suspended command could not act on the signal.
	j.Signals.forwardTo(func(caught syscall.Signal) { command.Signal(caught, syscall.SIGCONT) })
	defer j.Signals.forwardTo(nil)

	for {
		select {
		case caught := <-passed:
			command.Signal(caught.(syscall.Signal))
		case by := <-command.Stopped:
			terminal.suspended(command, by)
		case ended := <-exited:
			return j.earlyExit(ended, "before the command ended")
		case <-command.Exited:
			status := command.Status()
			if terminal.handedOver && (status.Signal() == syscall.SIGINT || status.ExitStatus() == signalBase+int(syscall.SIGINT)) {
				// The terminal sent Ctrl-C to the command alone.
				j.Signals.note(syscall.SIGINT)
			}
			return exitError(name, status)
		}
	}
}

// sidecar is a program of --with.
type sidecar struct {
	*process.Group
	line   string
	number int
	// reported is true if its exit is already the run's error.
	reported bool
	// output is nil if it writes straight to the console.
	output *outputCopy
}

func (j Job) startSidecar(index int, env []string, stdin, output *os.File) (_ *sidecar, err error) {
	c := &sidecar{line: j.With[index], number: index + 1}
	if len(j.Logs) > 0 {
		if c.output, err = newOutputCopy(output, j.Logs[index]); err != nil {
			return nil, err
		}
		output = c.output.writer
	}
	c.Group, err = process.StartGroup("/bin/sh", []string{"sh", "-c", c.line}, env, []*os.File{stdin, output, output})
	if err != nil && c.output != nil {
		_ = c.output.close()
	}
	return c, err
}

// earlyExit returns the run's error for a sidecar that has ended too soon.
func (j Job) earlyExit(ended *sidecar, when string) error {
	ended.reported = true
	// The error goes into JUnit files and summaries, and the line may hold a token.
	j.Console.Warn(fmt.Sprintf("--with %q has ended", ended.line))
	remedy := "it must stay in the foreground until SIGTERM"
	if code := ended.Status().ExitStatus(); code == 126 || code == 127 {
		remedy = "the shell cannot find or run it, so check its path and mode"
	}
	return fmt.Errorf("--with number %d %s %s: %s", ended.number, describe(ended.Status()), when, remedy)
}

func (j Job) stopSidecars(sidecars []*sidecar) {
	var all sync.WaitGroup
	for _, one := range sidecars {
		all.Go(func() {
			if problem := one.end(); problem != "" && !one.reported {
				j.Console.Warn(fmt.Sprintf("--with %q %s", one.line, problem))
			}
			if one.output == nil {
				return
			}
			if err := one.output.close(); err != nil {
				j.Console.Warn(fmt.Sprintf("the log of --with %q is incomplete: %v", one.line, err))
			}
		})
	}
	all.Wait()
}

// end stops the sidecar and says what went wrong, if anything. That matters because a program that crashes
// while exiting writes no coverage data.
func (c *sidecar) end() (problem string) {
	if !c.End(sidecarGracePeriod) {
		return fmt.Sprintf("was killed, as it still ran %s after SIGTERM", sidecarGracePeriod)
	}
	select {
	case <-c.Exited:
		if code := Code(exitError(c.line, c.Status())); code != 0 && code != signalBase+int(syscall.SIGTERM) {
			return describe(c.Status()) + " after the command ended"
		}
	default: // It has left its group.
	}
	return ""
}

// Find looks for a program as a shell with the given PATH does.
func Find(name, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		if _, err := exec.LookPath(name); err != nil {
			return "", startError(name, errors.Unwrap(err))
		}
		return name, nil
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if candidate, err := filepath.Abs(filepath.Join(dir, name)); err == nil {
			if _, err := exec.LookPath(candidate); err == nil {
				return candidate, nil
			}
		}
	}
	remedy := "install it, or give its path"
	if strings.ContainsAny(name, " \t\n") {
		remedy = "give its arguments as separate words, or use sh -c"
	}
	return "", &Error{Code: CodeNotFound, Cause: fmt.Errorf("command %q is not on PATH: %s", name, remedy)}
}

func startError(name string, err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &Error{Code: CodeNotFound, Cause: fmt.Errorf("cannot run %s: it, or the interpreter on its #! line, does not exist", name)}
	case errors.Is(err, fs.ErrPermission):
		return &Error{Code: CodeCannotRun, Cause: fmt.Errorf("cannot run %s: permission denied; make it executable", name)}
	case errno == syscall.ENOEXEC:
		return &Error{Code: CodeCannotRun, Cause: fmt.Errorf("cannot run %s: it is no program for this machine; a script needs a #! line", name)}
	case ok:
		return &Error{Code: CodeCannotRun, Cause: fmt.Errorf("cannot run %s: %w", name, errno)}
	}
	return err
}

// Environment is base with other values for some NAME=VALUE variables. Each
// name is there once, as programs differ in which of two they take.
func Environment(base []string, variables ...string) []string {
	env := slices.Clone(base)
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), variable)
	}
	return env
}

// SearchPath is the PATH of an environment, or a shell's default.
func SearchPath(env []string) string {
	for _, variable := range env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok && path != "" {
			return path
		}
	}
	return "/usr/local/bin:/usr/bin:/bin"
}
