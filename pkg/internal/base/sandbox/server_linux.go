package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/namespace"
	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/router"
)

// controlFD is where launch puts the control socket.
const controlFD = 3

var (
	errPodClosed      = errors.New("the pod's sandbox is closed")
	errContainerEnded = errors.New("the container is not running")
)

// Main is the supervisor, and returns its exit code.
func Main() int {
	if err := supervise(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", Name, err)
		return 1
	}
	return 0
}

func supervise() error {
	if os.Getpid() != 1 {
		return errors.New("only a cluster's daemon can start this program")
	}
	control, err := unixConn(os.NewFile(controlFD, "control"))
	if err != nil {
		return err
	}
	req, _, err := receive[request](control)
	if err != nil {
		return err
	}
	s, err := newServer(req.Dir)
	if err != nil {
		return errors.Join(err, send(control, reply{Error: err.Error()}))
	}
	if err := send(control, reply{}); err != nil {
		return err
	}
	// Most of the heap is what the program's other packages made when they were initialised.
	go debug.FreeOSMemory()
	for {
		files, err := readWithFiles(control, make([]byte, 1))
		if err != nil && !errors.Is(err, errTooManyFiles) {
			return s.close()
		}
		for _, file := range files {
			go s.serve(file)
		}
	}
}

// server is the supervisor's side of the calls.
type server struct {
	// dir is locked, so that a new supervisor waits while the last one removes its files.
	dir *os.File
	// hostMounts is the mount namespace that each pod gets a copy of.
	hostMounts *os.File
	router     *router.Router
	lastID     atomic.Uint64

	mu        sync.Mutex
	pods      map[uint64]*livePod
	processes map[uint64]liveProcess
}

type liveProcess struct {
	*child
	container *liveContainer
}

func newServer(dir string) (*server, error) {
	s := &server{pods: map[uint64]*livePod{}, processes: map[uint64]liveProcess{}}
	unix.Umask(0o022)
	// Until it starts its program, a process in a container is a copy of this one. This hides it from its neighbours.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", procMountFlags(), ""); err != nil {
		return nil, fmt.Errorf("mount /proc: %w", err)
	}
	if err := s.takeDir(dir); err != nil {
		return nil, err
	}
	if err := s.protectProgram(); err != nil {
		return nil, err
	}
	var err error
	s.router, err = router.New()
	return s, err
}

func (s *server) takeDir(dir string) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if s.dir, err = os.Open(dir); err != nil {
		return err
	}
	if err := unix.Flock(fdOf(s.dir), unix.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", dir, err)
	}
	return s.emptyDir()
}

// emptyDir works whatever the files' modes are, as the supervisor is root over its user's files.
func (s *server) emptyDir() error {
	entries, err := os.ReadDir(s.dir.Name())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir.Name(), entry.Name())))
	}
	return err
}

// protectProgram makes the mount of our program noexec, and keeps unchanged mounts for the pods. Otherwise
// a container with the command /proc/self/exe would run the host's file, and could then reach and change it.
func (s *server) protectProgram() error {
	err := namespace.OnOwnThread(func() (err error) {
		s.hostMounts, err = namespace.New(unix.CLONE_NEWNS, "mnt")
		return err
	})
	if err != nil {
		return err
	}
	return os.NewSyscallError("mount_setattr", unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOEXEC}))
}

func (s *server) close() error {
	s.mu.Lock()
	pods := s.pods
	s.pods = nil
	s.mu.Unlock()
	var closing sync.WaitGroup
	for _, pod := range pods {
		closing.Go(pod.stopContainers)
	}
	closing.Wait()
	return s.emptyDir()
}

func (s *server) serve(socket *os.File) {
	conn, err := unixConn(socket)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	req, files, err := receive[request](conn)
	if err == nil {
		err = s.handle(conn, req, files)
	}
	if err != nil {
		_ = send(conn, reply{Error: err.Error()})
	}
}

// handle sends the replies, unless it fails.
func (s *server) handle(conn *net.UnixConn, req request, files []*os.File) (err error) {
	s.mu.Lock()
	pod, process := s.pods[req.Pod], s.processes[req.Process]
	s.mu.Unlock()
	var answer reply
	switch req.Operation {
	case opRun, opExec:
		return s.runProcess(conn, pod, process.container, req, files)
	case opSocket:
		return sendSocket(conn, pod, req)
	case opNewPod:
		answer.ID, err = s.addPod(req.PodSpec)
	case opSetConnected:
		err = pod.whileOpen(func() error { return pod.network.SetConnected(req.Connected) })
	case opClosePod:
		err = s.removePod(req.Pod, pod)
	case opSignal:
		if process.child != nil {
			err = process.signal(req.Signal)
		}
	case opUsage:
		answer.Usage, err = process.container.usage()
	default:
		err = fmt.Errorf("unknown operation %d", req.Operation)
	}
	if err != nil {
		return err
	}
	return send(conn, answer)
}

func sendSocket(conn *net.UnixConn, pod *livePod, req request) (err error) {
	var socket *os.File
	if req.Pod == onRouter {
		socket, err = router.NewSocket(req.Family, req.SocketType)
	} else {
		socket, err = pod.socket(req.Family, req.SocketType)
	}
	if err != nil {
		return err
	}
	defer closeAll(socket)
	return send(conn, reply{}, socket)
}

func (s *server) addPod(spec PodSpec) (uint64, error) {
	pod, err := newLivePod(spec, s.dir.Name(), s.hostMounts, s.router)
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pods == nil {
		return 0, errEnded
	}
	id := s.lastID.Add(1)
	s.pods[id] = pod
	return id, nil
}

func (s *server) removePod(id uint64, pod *livePod) error {
	if pod == nil {
		return nil
	}
	err := pod.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pods, id)
	return err
}

// runProcess starts a container in pod, or a process in container. It replies at the start and at the exit.
func (s *server) runProcess(conn *net.UnixConn, pod *livePod, container *liveContainer, req request, streams []*os.File) (err error) {
	var process startedProcess
	if req.Operation == opRun {
		container, process, err = pod.run(req.Container, req.Program, streams)
	} else {
		process, err = container.exec(req.Program, streams)
	}
	closeAll(streams...)
	if err != nil {
		return err
	}
	id := s.lastID.Add(1)
	s.mu.Lock()
	s.processes[id] = liveProcess{process.child, container}
	s.mu.Unlock()

	var terminal []*os.File
	if process.terminal != nil {
		terminal = append(terminal, process.terminal)
	}
	if send(conn, reply{ID: id}, terminal...) != nil {
		_ = process.signal(unix.SIGKILL)
	}
	closeAll(terminal...)

	exit := process.wait()
	if req.Operation == opRun {
		pod.remove(container)
	} else {
		container.addExecCPU(process.cpu)
	}
	s.mu.Lock()
	delete(s.processes, id)
	s.mu.Unlock()
	return send(conn, reply{Exit: exit})
}
