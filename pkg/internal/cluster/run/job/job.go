// Package job runs the user's programs for `kwokctl run`, and writes down how that went.
package job

import (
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
	commandGrace = 10 * time.Second
	// companionGrace is as long as controller-runtime and a kubelet allow.
	companionGrace = 30 * time.Second
)

// Job is a command, and the companions that run beside it.
type Job struct {
	// Command is a program and its arguments.
	Command []string
	// With are shell commands.
	With []string
	// Console has the streams, which must be files.
	Console *ui.Console
	Signals *Signals
}

// Run starts the companions and the command with the given NAME=VALUE
// variables, and returns when the command has ended. The companions run on
// until end is called, which the caller must do also after an error.
func (j Job) Run(env []string) (end func(), err error) {
	var companions []*companion
	end = func() { j.endCompanions(companions) }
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
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return end, err
	}
	defer func() { _ = nothing.Close() }()

	lost := make(chan *companion, len(j.With))
	for index, line := range j.With {
		group, err := process.StartGroup("/bin/sh", []string{"sh", "-c", line}, env, []*os.File{nothing, stderr, stderr})
		if err != nil {
			return end, fmt.Errorf("start --with number %d: %w", index+1, err)
		}
		started := &companion{Group: group, line: line, number: index + 1}
		companions = append(companions, started)
		go func() {
			<-group.Exited
			lost <- started
		}()
	}
	return end, j.runCommand(path, env, []*os.File{stdin, stdout, stderr}, lost)
}

func (j Job) runCommand(path string, env []string, files []*os.File, lost <-chan *companion) (err error) {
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
	defer command.End(commandGrace)
	// A suspended command could not act on the signal.
	j.Signals.forwardTo(func(caught syscall.Signal) { command.Signal(caught, syscall.SIGCONT) })
	defer j.Signals.forwardTo(nil)

	for {
		select {
		case caught := <-passed:
			command.Signal(caught.(syscall.Signal))
		case by := <-command.Stopped:
			terminal.suspended(command, by)
		case gone := <-lost:
			gone.blamed = true
			// The error goes into JUnit files and summaries, and the line may hold a token.
			j.Console.Warn(fmt.Sprintf("--with %q has ended", gone.line))
			remedy := "it must stay in the foreground until SIGTERM"
			if code := gone.Status().ExitStatus(); code == 126 || code == 127 {
				remedy = "the shell cannot find or run it, so check its path and mode"
			}
			return fmt.Errorf("--with number %d %s before the command ended: %s", gone.number, describe(gone.Status()), remedy)
		case <-command.Exited:
			status := command.Status()
			if terminal.lent && (status.Signal() == syscall.SIGINT || status.ExitStatus() == signalBase+int(syscall.SIGINT)) {
				// The terminal sent Ctrl-C to the command alone.
				j.Signals.note(syscall.SIGINT)
			}
			return outcome(name, status)
		}
	}
}

// companion is a program of --with.
type companion struct {
	*process.Group
	line   string
	number int
	// blamed says that its end is the run's error already.
	blamed bool
}

func (j Job) endCompanions(companions []*companion) {
	var all sync.WaitGroup
	for _, one := range companions {
		all.Go(func() {
			if trouble := one.end(); trouble != "" && !one.blamed {
				j.Console.Warn(fmt.Sprintf("--with %q %s", one.line, trouble))
			}
		})
	}
	all.Wait()
}

// end says what went wrong, if anything: a program that crashes on its way out writes no coverage.
func (c *companion) end() (trouble string) {
	if !c.End(companionGrace) {
		return fmt.Sprintf("was killed, as it still ran %s after SIGTERM", companionGrace)
	}
	select {
	case <-c.Exited:
		if code := Code(outcome(c.line, c.Status())); code != 0 && code != signalBase+int(syscall.SIGTERM) {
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
