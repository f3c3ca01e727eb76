package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// guardScript terminates a process group when its own stdin is closed, which happens
// when this process dies. A parent-death signal would reach only the group's leader,
// and only on Linux. Its argument is the grace period in seconds.
// It needs a shell function signal, which fails if no process is left to signal.
const guardScript = `
read -r group || exit
read -r _
signal TERM; signal CONT
left=$1
while [ "$left" -gt 0 ]; do sleep 1; signal 0 || exit; left=$((left - 1)); done
signal KILL`

const signalGroupScript = `signal() { kill -s "$1" -- "-$group"; }`

// orphanGrace is the time between SIGTERM and SIGKILL for a group whose parent has died.
const orphanGrace = 5 * time.Second

// Group is a user's program with its descendants: a process group of its own,
// which does not outlive this process. The caller must call End.
type Group struct {
	// Stopped yields the signal each time that the leader is suspended.
	Stopped <-chan syscall.Signal
	// Exited is closed when the leader has ended.
	Exited <-chan struct{}

	pid        int
	status     syscall.WaitStatus // Set before Exited is closed.
	guard      *exec.Cmd
	guardStdin *os.File
}

// StartGroup starts a program with args as its whole argv, and files as its stdin, stdout and stderr.
func StartGroup(path string, args, env []string, files []*os.File) (*Group, error) {
	return startGuarded(path, args, &os.ProcAttr{Env: env, Files: files, Sys: &syscall.SysProcAttr{Setpgid: true}}, signalGroupScript)
}

func startGuarded(path string, args []string, attributes *os.ProcAttr, signalScript string) (*Group, error) {
	stopped, exited := make(chan syscall.Signal, 1), make(chan struct{})
	g := &Group{Stopped: stopped, Exited: exited}
	if err := g.startGuard(signalScript); err != nil {
		// Not wrapped: callers would take a cause such as ENOENT to be about their own program.
		return nil, errors.New("start a guard process: " + err.Error())
	}
	leader, err := os.StartProcess(path, args, attributes)
	if err != nil {
		g.stopGuard()
		return nil, err
	}
	g.pid = leader.Pid
	_, err = fmt.Fprintln(g.guardStdin, g.pid)
	// Package os cannot wait for a stop.
	_ = leader.Release()
	go func() {
		defer close(exited)
		g.wait(stopped)
	}()
	if err != nil {
		g.End(0)
		return nil, fmt.Errorf("instruct the guard process: %w", err)
	}
	return g, nil
}

func (g *Group) startGuard(signalScript string) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	g.guard = exec.Command("/bin/sh", "-c", signalScript+guardScript, "kwokctl-guard", strconv.Itoa(int(orphanGrace.Seconds())))
	// In a session of its own, it survives a signal to our whole group.
	g.guard.Stdin, g.guard.SysProcAttr = reader, &syscall.SysProcAttr{Setsid: true}
	if err := g.guard.Start(); err != nil {
		return errors.Join(err, writer.Close())
	}
	g.guardStdin = writer
	return nil
}

func (g *Group) stopGuard() {
	_ = g.guard.Process.Kill()
	_ = g.guard.Wait()
	_ = g.guardStdin.Close()
}

func (g *Group) wait(stopped chan<- syscall.Signal) {
	for {
		_, err := syscall.Wait4(g.pid, &g.status, syscall.WUNTRACED, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil || g.status.Exited() || g.status.Signaled() {
			return
		}
		select {
		case stopped <- g.status.StopSignal():
		default:
		}
	}
}

// ID returns the process group ID.
func (g *Group) ID() int { return g.pid }

// Status says how the leader ended. It is valid once Exited is closed.
func (g *Group) Status() syscall.WaitStatus { return g.status }

// Signal sends signals to every member.
func (g *Group) Signal(signals ...syscall.Signal) { signalGroup(g.pid, signals...) }

// End sends SIGTERM to the members that are left, and SIGKILL after grace. It
// reports whether they exited without SIGKILL.
func (g *Group) End(grace time.Duration) (gracefully bool) {
	defer g.stopGuard()
	gone := func() bool { return !groupRuns(g.pid) }
	if !gone() {
		g.Signal(syscall.SIGTERM, syscall.SIGCONT)
	}
	if gracefully = await(context.Background(), grace, gone); !gracefully {
		g.Signal(syscall.SIGKILL)
		await(context.Background(), killTimeout, gone)
	}
	closedWithin(g.Exited, drainTimeout)
	return gracefully
}
