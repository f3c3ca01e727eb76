// Package hostexec runs a program of this machine for as long as a client's stream lasts.
package hostexec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/base/stdio"
)

// Grace is the time between SIGTERM and SIGKILL.
const Grace = 2 * time.Second

// Command is a program to run.
type Command struct {
	Args []string
	// Dir is the working directory, or empty for the Runner's.
	Dir string
	// Env is added to our own variables.
	Env []string
	// User and Group are the ids to run as, or nil for our own. A user alone brings its primary group.
	User, Group *int64

	// Stdin, Stdout and Stderr may be nil. A read of Stdin may still be waiting when Run returns.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal gives the program one, whose output all goes to Stdout.
	Terminal bool
	// NextSize may be nil.
	NextSize stdio.NextSize
}

// Runner runs programs and tracks those that are running. Its zero value is ready for use.
type Runner struct {
	// Dir is the working directory of a command that names none, or empty for our own. It is made
	// when needed. Another user could not enter it, so such a command starts at the root instead.
	Dir string

	// running is held for reading by each program.
	running sync.RWMutex
}

// Wait returns once no program is left. Their contexts should have ended.
func (r *Runner) Wait() {
	r.running.Lock()
	defer r.running.Unlock()
}

// Run returns a program's exit code, once its output is written. Cancelling ctx stops the program.
// When it exits, every process that it started is stopped too, unless that began a new session.
func (r *Runner) Run(ctx context.Context, command Command) (int, error) {
	var err error
	if command.Dir, err = r.dirOf(command); err != nil {
		return 0, err
	}
	path, attributes, err := command.prepare()
	if err != nil {
		return 0, err
	}
	var copier stdio.Copier
	defer copier.Finish()
	if err := command.connect(&copier); err != nil {
		return 0, err
	}
	attributes.Files = copier.ChildEnds

	r.running.RLock()
	defer r.running.RUnlock()
	if err := context.Cause(ctx); err != nil {
		return 0, err
	}
	session, err := process.StartSession(path, command.Args, attributes)
	if errors.Is(err, syscall.EPERM) && attributes.Sys.Credential != nil {
		return 0, fmt.Errorf("%w; only a cluster that root runs can use another runAsUser or runAsGroup", err)
	} else if errors.Is(err, syscall.ENOEXEC) {
		return 0, fmt.Errorf("%w; a script needs a first line such as #!/bin/sh", err)
	} else if err != nil {
		return 0, err
	}
	copier.Started()
	select {
	case <-session.Exited:
	case <-ctx.Done():
	}
	session.End(Grace, command.Terminal)
	select {
	case <-session.Exited:
		return session.ExitCode(), nil
	default:
		return 0, fmt.Errorf("%s did not end at SIGKILL", path)
	}
}

func (c Command) connect(copier *stdio.Copier) error {
	streams := stdio.Streams{Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr}
	if !c.Terminal {
		return copier.OpenPipes(streams)
	}
	if err := copier.OpenTerminal(streams); err != nil {
		return err
	}
	stdio.FollowSize(c.NextSize, copier.Resize)
	return nil
}

func (r *Runner) dirOf(command Command) (string, error) {
	switch {
	case command.Dir != "" || r.Dir == "":
		return command.Dir, nil
	case command.User != nil && *command.User != int64(os.Geteuid()):
		return "/", nil
	}
	if err := os.Mkdir(r.Dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return "", fmt.Errorf("make the working directory: %w", err)
	}
	return r.Dir, nil
}

func (c Command) prepare() (string, *os.ProcAttr, error) {
	if len(c.Args) == 0 {
		return "", nil, errors.New("no command was given")
	}
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return "", nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", nil, fmt.Errorf("the working directory %s is not a directory of the cluster's host; create it, or correct workDir", dir)
	}
	var defaults []string
	if c.Terminal {
		defaults = []string{"TERM=xterm"}
	}
	// Environ keeps the last value of each name.
	env := (&exec.Cmd{Env: slices.Concat(defaults, os.Environ(), []string{"PWD=" + dir}, c.Env)}).Environ()
	// Package exec would search our own PATH, and not the command's.
	path, err := interp.LookPathDir(dir, expand.ListEnviron(env...), c.Args[0])
	if err != nil {
		return "", nil, fmt.Errorf("%w; commands run on the cluster's host, so name a program that it has", err)
	}
	credential, err := credentialOf(c.User, c.Group)
	return path, &os.ProcAttr{Dir: dir, Env: env, Sys: &syscall.SysProcAttr{Credential: credential, Setctty: c.Terminal}}, err
}
