package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

const (
	// killTimeout bounds the wait after SIGKILL, which only a process stuck in a system call survives.
	killTimeout = 30 * time.Second
	// drainTimeout bounds the wait for a descendant that left the group with the output pipe.
	drainTimeout = time.Second
)

// child is one launch of a Spec: the leader of a process group of its own.
type child struct {
	spec       Spec
	pid        int
	started    time.Time
	wasHealthy bool

	running context.Context // Ends when the leader has exited.
	status  string          // Set before running ends.

	output  *recorder
	pipe    *os.File
	drained chan struct{} // Closed when no process has the output pipe any more.
}

func launch(spec Spec) (*child, error) {
	if spec.BeforeStart != nil {
		if err := spec.BeforeStart(); err != nil {
			return nil, err
		}
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &child{spec: spec, output: &recorder{log: spec.Log}, pipe: reader, drained: make(chan struct{})}
	pidFile, err := c.spawn(writer)
	_ = writer.Close()
	if err != nil {
		return nil, errors.Join(err, reader.Close(), removePIDFile(spec.PIDFile))
	}
	go func() {
		defer close(c.drained)
		_, _ = io.Copy(c.output, reader) // Fails only when stop closes the pipe.
	}()
	if pidFile != nil {
		// Once ours is closed, only the child's descriptor holds the lock.
		_, err := pidFile.WriteString(strconv.Itoa(c.pid))
		if err = errors.Join(err, pidFile.Close()); err != nil {
			return nil, errors.Join(err, c.stop())
		}
	}
	return c, nil
}

// spawn starts the process and returns its pid file, still empty, if it has one.
func (c *child) spawn(output *os.File) (pidFile *os.File, err error) {
	cmd := &exec.Cmd{
		Path: c.spec.Path, Args: c.spec.Args, Env: c.spec.Env, Dir: c.spec.Dir,
		Stdout: output, Stderr: output, SysProcAttr: childAttributes(),
	}
	if c.spec.PIDFile != "" {
		if pidFile, err = createPIDFile(c.spec.PIDFile); err != nil {
			return nil, err
		}
		cmd.ExtraFiles = []*os.File{pidFile}
	}
	running, exited := context.WithCancel(context.Background())
	started := make(chan error)
	go func() {
		defer exited()
		// The parent-death signal comes when the forking thread ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err != nil {
			return
		}
		c.status = "exit status 0"
		if err := cmd.Wait(); err != nil {
			c.status = err.Error()
		}
	}()
	if err := <-started; err != nil {
		if pidFile != nil {
			_ = pidFile.Close()
		}
		return nil, err
	}
	c.pid, c.running, c.started = cmd.Process.Pid, running, time.Now()
	return pidFile, nil
}

func (c *child) hasExited() bool { return c.running.Err() != nil }

// stop terminates the whole group, gracefully if the leader is alive, and cleans up.
func (c *child) stop() error {
	if !c.hasExited() {
		signalGroup(c.pid, syscall.SIGTERM, syscall.SIGCONT)
		// A wrapper script exits before the program that it runs, so wait for the pipe too.
		deadline := time.Now().Add(c.spec.StopTimeout)
		if closedWithin(c.running.Done(), time.Until(deadline)) {
			closedWithin(c.drained, time.Until(deadline))
		}
	}
	signalGroup(c.pid, syscall.SIGKILL)
	gone := closedWithin(c.running.Done(), killTimeout)
	closedWithin(c.drained, drainTimeout)
	_ = c.pipe.Close()
	<-c.drained
	if !gone {
		return fmt.Errorf("process %d is still there %s after SIGKILL", c.pid, killTimeout)
	}
	return removePIDFile(c.spec.PIDFile)
}

// signalGroup ignores errors: the group may be gone, and callers wait for the effect.
func signalGroup(leader int, signals ...syscall.Signal) {
	for _, signal := range signals {
		_ = syscall.Kill(-leader, signal)
	}
}

func closedWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
