package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/namespace"
	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/router"
)

// livePod is a pod in the supervisor. Open namespace files hold it, so it needs no process.
type livePod struct {
	dir              string
	router           *router.Router
	network          *router.Network
	uts, ipc, mounts *os.File
	// pause is PID 1 of a pod whose containers share their processes.
	pause *child

	// open is held for reading while the namespaces are in use.
	open      sync.RWMutex
	closed    bool
	closeOnce sync.Once
	running   sync.WaitGroup

	mu         sync.Mutex
	containers map[*liveContainer]bool
	// inMemory has the path of each tmpfs, by its name.
	inMemory map[string]string
}

func newLivePod(spec PodSpec, scratch string, hostMounts *os.File, through *router.Router) (*livePod, error) {
	network, err := through.Acquire(spec.Addresses)
	if err != nil {
		return nil, err
	}
	p := &livePod{router: through, network: network, containers: map[*liveContainer]bool{}, inMemory: map[string]string{}}
	if p.dir, err = os.MkdirTemp(scratch, "pod"); err == nil {
		err = namespace.OnOwnThread(func() error { return p.setUp(spec, hostMounts) })
	}
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

func (p *livePod) setUp(spec PodSpec, hostMounts *os.File) (err error) {
	if err := cmp.Or(p.network.Enter(), namespace.Enter(hostMounts)); err != nil {
		return err
	}
	if p.mounts, err = namespace.New(unix.CLONE_NEWNS, "mnt"); err != nil {
		return err
	}
	if p.uts, err = namespace.New(unix.CLONE_NEWUTS, "uts"); err != nil {
		return err
	}
	if p.ipc, err = namespace.New(unix.CLONE_NEWIPC, "ipc"); err != nil {
		return err
	}
	if err := errors.Join(unix.Sethostname([]byte(spec.Hostname)), unix.Setdomainname([]byte("(none)"))); err != nil {
		return fmt.Errorf("set the host name %q: %w", spec.Hostname, err)
	}
	if err := namespace.SetSysctls(spec.Sysctls); err != nil {
		return err
	}
	if spec.ShareProcesses {
		p.pause, err = startPause()
	}
	return err
}

// startPause starts a process that holds a new PID namespace. It runs no program, and shares its memory with the supervisor.
func startPause() (*child, error) {
	s := newScript()
	// The kernel then reaps the orphans that it inherits.
	s.setDisposition(unix.SIGCHLD, signalIgnored)
	s.add("set the name", unix.SYS_PRCTL, unix.PR_SET_NAME, s.text("pause"))
	s.add("start a session", unix.SYS_SETSID)
	s.closeOtherFiles()
	s.add("close files", unix.SYS_CLOSE_RANGE, 0, s.report.Fd())
	s.add("wait", unix.SYS_PPOLL)
	return s.run(unix.CLONE_NEWPID)
}

// whileOpen runs work unless the pod is closed or nil.
func (p *livePod) whileOpen(work func() error) error {
	if p == nil {
		return errPodClosed
	}
	p.open.RLock()
	defer p.open.RUnlock()
	if p.closed {
		return errPodClosed
	}
	return work()
}

func (p *livePod) socket(family, socketType int) (socket *os.File, err error) {
	err = p.whileOpen(func() (err error) {
		socket, err = p.network.NewSocket(family, socketType)
		return err
	})
	return socket, err
}

// busyTimeout is how long a start waits for a program that is being written or replaced.
const busyTimeout = 10 * time.Second

// run starts a container, which must be removed when its process has ended.
func (p *livePod) run(setup containerSetup, prog program, streams []*os.File) (container *liveContainer, process startedProcess, err error) {
	err = retryWhileBusy(func() error {
		return p.whileOpen(func() (err error) {
			if container, process, err = startContainer(p, setup, prog, streams); err != nil {
				return err
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			p.containers[container] = true
			p.running.Add(1)
			return nil
		})
	})
	return container, process, err
}

func retryWhileBusy(start func() error) error {
	deadline := time.Now().Add(busyTimeout)
	for delay := 5 * time.Millisecond; ; delay = min(2*delay, 200*time.Millisecond) {
		err := start()
		if busy := errors.Is(err, unix.ETXTBSY) || errors.Is(err, errReplaced); !busy || time.Now().After(deadline) {
			return err
		}
		time.Sleep(delay)
	}
}

func (p *livePod) remove(container *liveContainer) {
	container.release()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.containers, container)
	p.running.Done()
}

// tmpfs returns the path of the pod's tmpfs of this name. The calling thread must be in the pod's mount namespace.
func (p *livePod) tmpfs(name, options string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if path, found := p.inMemory[name]; found {
		return path, nil
	}
	path := filepath.Join(p.dir, "tmpfs"+strconv.Itoa(len(p.inMemory)))
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	if err := unix.Mount("tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return "", fmt.Errorf("mount a tmpfs: %w", err)
	}
	p.inMemory[name] = path
	return path, nil
}

// stopContainers kills the containers and lets no other start.
func (p *livePod) stopContainers() {
	// This comes first, as a container can stop a neighbour that is starting and so holds the lock.
	if p.pause != nil {
		_ = p.pause.signal(unix.SIGKILL)
	}
	p.open.Lock()
	p.closed = true
	p.open.Unlock()
	p.mu.Lock()
	for container := range p.containers {
		_ = container.first.signal(unix.SIGKILL)
	}
	p.mu.Unlock()
	p.running.Wait()
}

func (p *livePod) close() (err error) {
	p.closeOnce.Do(func() {
		p.stopContainers()
		if p.pause != nil {
			p.pause.wait()
		}
		closeAll(p.uts, p.ipc, p.mounts)
		err = errors.Join(p.router.Release(p.network), os.RemoveAll(p.dir))
	})
	return err
}
