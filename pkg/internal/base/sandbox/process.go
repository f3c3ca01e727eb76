package sandbox

import (
	"context"
	"errors"
	"os"
	"syscall"
)

// signalExitBase plus a signal's number is the exit code of a process that the signal ended.
const signalExitBase = 128

// Container is a running container, and its first process.
type Container struct{ *Process }

// Exec starts one more process in the container.
func (c *Container) Exec(command Command) (*Process, error) {
	return c.supervisor.startProcess(request{Operation: opExec, Process: c.id}, command)
}

// Usage measures the container's processes. It fails once the container has ended.
func (c *Container) Usage() (Usage, error) {
	answer, err := c.supervisor.call(request{Operation: opUsage, Process: c.id})
	return answer.Usage, err
}

// Process is a process in a container.
type Process struct {
	supervisor *Supervisor
	id         uint64
	terminal   *os.File
	done       chan struct{}
	exit       Exit
}

func (s *Supervisor) startProcess(req request, command Command) (*Process, error) {
	req.Program = program{Args: command.Args, Env: command.Env, Dir: command.Dir, Terminal: command.Terminal, Width: command.Width, Height: command.Height}
	var files []*os.File
	for number, file := range []*os.File{command.Stdin, command.Stdout, command.Stderr} {
		if file == nil || command.Terminal {
			continue
		}
		if _, err := file.Stat(); err != nil {
			return nil, err
		}
		req.Program.Streams = append(req.Program.Streams, number)
		files = append(files, file)
	}
	conn, err := s.connect()
	if err != nil {
		return nil, err
	}
	answer, terminal, err := exchange(context.Background(), conn, req, files...)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	p := &Process{supervisor: s, id: answer.ID, terminal: terminal, done: make(chan struct{})}
	go func() {
		last, _, err := receive[reply](conn)
		_ = conn.Close()
		if err != nil {
			// The kernel kills every container when the supervisor ends.
			<-s.done
			last.Exit = Exit{Code: signalExitBase + int(syscall.SIGKILL)}
		}
		p.exit = last.Exit
		close(p.done)
	}()
	return p, nil
}

// Terminal is the master side of the process's terminal, or nil if it has none. The caller closes it.
func (p *Process) Terminal() *os.File { return p.terminal }

// Signal sends a signal, unless the process has ended. SIGKILL goes to its whole process group.
// As PID 1, a container's first process gets any other signal only if it handles it.
func (p *Process) Signal(signal Signal) error {
	_, err := p.supervisor.call(request{Operation: opSignal, Process: p.id, Signal: signal})
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit waits until the process has ended, and says how.
func (p *Process) Exit() Exit {
	<-p.done
	return p.exit
}
