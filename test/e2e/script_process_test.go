//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func (s *script) printProcesses([]string) {
	lines, err := s.processes()
	s.ts.Check(err)
	s.print(lines)
}

func (s *script) signalNamed(name string) syscall.Signal {
	signal := unix.SignalNum("SIG" + name)
	if signal == 0 {
		s.ts.Fatalf("unknown signal %q", name)
	}
	return signal
}

func (s *script) signal(args []string) {
	pid, err := s.pid(args[1])
	s.ts.Check(err)
	s.ts.Check(syscall.Kill(pid, s.signalNamed(args[0])))
}

// job is a kwokctl or kwok that runs beside the script. Unlike testscript's own
// background commands, its output can be read meanwhile, and it is ended
// before the script's clusters, whose locks it may hold, are deleted.
type job struct {
	process *os.Process
	done    chan struct{}
	err     error // set before done is closed
}

func (s *script) spawn(args []string) { s.start(args[0], s.command(context.Background(), args[1:]...)) }

func (s *script) simulate(args []string) {
	command := exec.Command("kwok", args[1:]...)
	command.Dir, command.Env = string(s.sandbox), s.env()
	s.start(args[0], command)
}

func (s *script) start(name string, command *exec.Cmd) {
	output, err := os.Create(s.ts.MkAbs(name + ".out"))
	s.ts.Check(err)
	defer func() { _ = output.Close() }()
	command.Stdout, command.Stderr = output, output
	s.ts.Check(command.Start())

	j := &job{process: command.Process, done: make(chan struct{})}
	s.jobs[name] = j
	go func() {
		defer close(j.done)
		j.err = command.Wait()
	}()
	s.ts.Defer(func() {
		_ = j.process.Kill()
		<-j.done
	})
}

func (s *script) finish(negated bool, args []string) {
	j := s.jobs[args[0]]
	if j == nil {
		s.ts.Fatalf("no job is called %q", args[0])
	}
	if len(args) > 1 {
		s.ts.Check(j.process.Signal(s.signalNamed(args[1])))
	}
	select {
	case <-j.done:
	case <-time.After(waitTimeout):
		s.ts.Fatalf("the job still runs after %s", waitTimeout)
	}
	s.print(s.ts.ReadFile(args[0] + ".out"))
	s.expect(negated, j.err)
}
