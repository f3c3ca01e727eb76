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

// guardScript ends a process group once nobody can write to its stdin any more,
// which is when we are dead. A parent-death signal would reach the group's leader
// alone, and only on Linux. Its argument is the grace in seconds.
// It follows a definition of the function signal, which fails if it reaches nobody.
const guardScript = `
read -r group || exit
read -r _
signal TERM; signal CONT
left=$1
while [ "$left" -gt 0 ]; do sleep 1; signal 0 || exit; left=$((left - 1)); done
signal KILL`

const signalGroupScript = `signal() { kill -s "$1" -- "-$group"; }`

// orphanGrace is the time between SIGTERM and SIGKILL for a group that has lost us.
const orphanGrace = 5 * time.Second

// Group is a user's program with its descendants: a process group of its own,
// which does not outlive this process. The caller must call End.
type Group struct {
	// Stopped yields the signal each time that the leader is suspended.
	Stopped <-chan syscall.Signal
	// Exited is closed when the leader has ended.
	Exited <-chan struct{}

	pid      int
	status   syscall.WaitStatus // Set before Exited is closed.
	guard    *exec.Cmd
	lifeline *os.File
}

// StartGroup starts a program with args as its whole argv, and files as its stdin, stdout and stderr.
func StartGroup(path string, args, env []string, files []*os.File) (*Group, error) {
	return startGuarded(path, args, &os.ProcAttr{Env: env, Files: files, Sys: &syscall.SysProcAttr{Setpgid: true}}, signalGroupScript)
}

func startGuarded(path string, args []string, attributes *os.ProcAttr, signalScript string) (*Group, error) {
	stopped, exited := make(chan syscall.Signal, 1), make(chan struct{})
	g := &Group{Stopped: stopped, Exited: exited}
	if err := g.startGuard(signalScript); err != nil {
		// Not wrapped, as callers read a cause as that of their own program.
		return nil, errors.New("start a guard process: " + err.Error())
	}
	leader, err := os.StartProcess(path, args, attributes)
	if err != nil {
		g.dismissGuard()
		return nil, err
	}
	g.pid = leader.Pid
	_, err = fmt.Fprintln(g.lifeline, g.pid)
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
	g.lifeline = writer
	return nil
}

func (g *Group) dismissGuard() {
	_ = g.guard.Process.Kill()
	_ = g.guard.Wait()
	_ = g.lifeline.Close()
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

// ID is that of the process group.
func (g *Group) ID() int { return g.pid }

// Status says how the leader ended. It is valid once Exited is closed.
func (g *Group) Status() syscall.WaitStatus { return g.status }

// Signal sends signals to every member.
func (g *Group) Signal(signals ...syscall.Signal) { signalGroup(g.pid, signals...) }

// End sends SIGTERM to the members that are left, and SIGKILL after grace. It
// reports whether they went without that.
func (g *Group) End(grace time.Duration) (politely bool) {
	defer g.dismissGuard()
	gone := func() bool { return !groupRuns(g.pid) }
	if !gone() {
		g.Signal(syscall.SIGTERM, syscall.SIGCONT)
	}
	if politely = await(context.Background(), grace, gone); !politely {
		g.Signal(syscall.SIGKILL)
		await(context.Background(), killTimeout, gone)
	}
	closedWithin(g.Exited, drainTimeout)
	return politely
}
