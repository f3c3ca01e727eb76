package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Name is what the supervisor is called. A program that uses Start must call Main when it has this name.
const Name = "kwokctl-sandbox"

// closeTimeout is how long the supervisor may take to remove its files before it is killed.
const closeTimeout = 30 * time.Second

var errEnded = errors.New("the sandbox supervisor has ended")

// Options configure a Supervisor.
type Options struct {
	// Dir holds the containers' writable layers. It is made if it is missing, and emptied.
	Dir string
	// Log gets what the supervisor prints, and may be nil.
	Log io.Writer
}

// Supervisor is the process that holds all pods of a cluster. It ends with its parent, and they end with it.
// Its network namespace is the router between the pods. All methods of this package may be called concurrently.
type Supervisor struct {
	process *exec.Cmd
	control *net.UnixConn
	done    chan struct{}
	exitErr error
}

// Start starts a supervisor. The context limits only the start.
func Start(ctx context.Context, options Options) (*Supervisor, error) {
	s, err := start(ctx, options)
	if err == nil {
		return s, nil
	}
	if cause := Check(); cause != nil {
		return nil, cause
	}
	return nil, fmt.Errorf("start the sandbox supervisor: %w", err)
}

func start(ctx context.Context, options Options) (*Supervisor, error) {
	if options.Dir == "" {
		return nil, errors.New("no directory is given")
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	process, err := launch(theirs, options.Log)
	closeAll(theirs)
	if err != nil {
		_ = control.Close()
		return nil, err
	}
	s := &Supervisor{process: process, control: control, done: make(chan struct{})}
	go func() {
		s.exitErr = process.Wait()
		_ = control.Close()
		close(s.done)
	}()
	if _, _, err := exchange(ctx, control, request{Operation: opSetUp, Dir: dir}); err != nil {
		_ = process.Process.Kill()
		<-s.done
		return nil, err
	}
	return s, nil
}

// Done is closed when the supervisor and all containers have ended.
func (s *Supervisor) Done() <-chan struct{} { return s.done }

// Close kills all containers, removes their layers and ends the supervisor. It reports a supervisor that failed.
func (s *Supervisor) Close() error {
	_ = s.control.Close()
	timer := time.AfterFunc(closeTimeout, func() { _ = s.process.Process.Kill() })
	defer timer.Stop()
	<-s.done
	if s.exitErr != nil {
		return fmt.Errorf("%w: %w", errEnded, s.exitErr)
	}
	return nil
}

// call makes a request that has one reply, with no file.
func (s *Supervisor) call(req request) (reply, error) {
	conn, err := s.connect()
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = conn.Close() }()
	answer, _, err := exchange(context.Background(), conn, req)
	return answer, err
}

func (s *Supervisor) connect() (*net.UnixConn, error) {
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirs)
	if err := writeWithFiles(s.control, []byte{0}, theirs); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%w: %w", errEnded, err)
	}
	return conn, nil
}

// exchange sends a request, and returns the first reply with its file, if it has one.
func exchange(ctx context.Context, conn *net.UnixConn, req request, files ...*os.File) (reply, *os.File, error) {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var answer reply
	var received []*os.File
	err := send(conn, req, files...)
	if err == nil {
		answer, received, err = receive[reply](conn)
	}
	switch {
	case !stop():
		closeAll(received...)
		return reply{}, nil, ctx.Err()
	case errors.Is(err, errTooManyFiles):
		return reply{}, nil, err
	case err != nil:
		return reply{}, nil, fmt.Errorf("%w: %w", errEnded, err)
	case answer.Error != "":
		return reply{}, nil, errors.New(answer.Error)
	case len(received) > 0:
		return answer, received[0], nil
	}
	return answer, nil, nil
}
