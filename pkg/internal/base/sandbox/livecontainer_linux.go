package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/namespace"
)

// liveContainer is a container in the supervisor. The supervisor's user namespace owns its mounts,
// and the container has no CAP_SYS_ADMIN there, so it cannot change them.
type liveContainer struct {
	user, group uint32
	// sharesProcesses means that the kernel does not end the other processes with the first.
	sharesProcesses bool
	dir             string
	mounts, dev     *os.File
	root            tree
	first           *child

	// open is held for reading while the files above are in use.
	open  sync.RWMutex
	ended bool

	mu sync.Mutex
	// execCPU is the time of execs that have ended. reportedCPU is the highest total so far.
	execCPU, reportedCPU time.Duration
}

func startContainer(pod *livePod, setup containerSetup, prog program, streams []*os.File) (*liveContainer, startedProcess, error) {
	dir, err := os.MkdirTemp(pod.dir, "container")
	if err != nil {
		return nil, startedProcess{}, err
	}
	c := &liveContainer{user: setup.User, group: setup.Group, sharesProcesses: pod.pause != nil, dir: dir}
	var process startedProcess
	err = namespace.OnOwnThread(func() (err error) {
		if err := cmp.Or(pod.network.Enter(), namespace.Enter(pod.uts, pod.ipc, pod.mounts)); err != nil {
			return err
		}
		if err := c.mountFiles(pod, setup, prog); err != nil {
			return err
		}
		namespaces := uintptr(unix.CLONE_NEWCGROUP | unix.CLONE_NEWPID)
		if c.sharesProcesses {
			namespaces = unix.CLONE_NEWCGROUP
			if err := pod.pause.join(unix.CLONE_NEWPID); err != nil {
				return fmt.Errorf("join the pod's processes: %w", err)
			}
		}
		process, err = c.start(prog, streams, namespaces, func(s *script) {
			s.enterRoot(c.root.top)
			s.closeOtherFiles()
			if c.hasUserNamespace() {
				s.add("create a user namespace", unix.SYS_UNSHARE, unix.CLONE_NEWUSER)
				s.mapIDs(c.user, 0, c.group, 0)
			}
		})
		return err
	})
	if err != nil {
		c.release()
		return nil, startedProcess{}, err
	}
	c.first = process.child
	return c, process, nil
}

// hasUserNamespace is false for root, which needs no other id. In the supervisor's user
// namespace its CAP_NET_RAW counts for the pod's network, which BusyBox's ping needs.
func (c *liveContainer) hasUserNamespace() bool { return c.user != 0 || c.group != 0 }

// mountFiles moves the calling thread from the pod's mount namespace to a new one, and builds the root there.
func (c *liveContainer) mountFiles(pod *livePod, setup containerSetup, prog program) error {
	mounts, err := pod.resolveMounts(setup.Mounts)
	if err != nil {
		return err
	}
	if c.mounts, err = namespace.New(unix.CLONE_NEWNS, "mnt"); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	root, err := mountRoot(setup.Root, c.dir)
	if err != nil {
		return err
	}
	c.root = tree{root, unix.RESOLVE_IN_ROOT}
	if c.dev, err = makeSystemDirs(root); err != nil {
		return err
	}
	if err := bindAll(c.root, mounts); err != nil {
		return err
	}
	if err := c.makeWorkingDir(prog); err != nil || !setup.ReadOnlyRoot {
		return err
	}
	if err := makeReadOnly(root); err != nil {
		return fmt.Errorf("make the root read-only: %w", err)
	}
	return nil
}

// whileRunning runs work unless the container has ended or is nil.
func (c *liveContainer) whileRunning(work func() error) error {
	if c == nil {
		return errContainerEnded
	}
	c.open.RLock()
	defer c.open.RUnlock()
	if c.ended {
		return errContainerEnded
	}
	return work()
}

func (c *liveContainer) exec(prog program, streams []*os.File) (process startedProcess, err error) {
	err = retryWhileBusy(func() error {
		return c.whileRunning(func() error {
			return namespace.OnOwnThread(func() (err error) {
				process, err = c.execOnThread(prog, streams)
				// Any step can fail when the first process is ending.
				if err != nil && errors.Is(c.first.join(unix.CLONE_NEWUTS), unix.ESRCH) {
					return errContainerEnded
				}
				return err
			})
		})
	})
	return process, err
}

func (c *liveContainer) execOnThread(prog program, streams []*os.File) (startedProcess, error) {
	if err := c.makeWorkingDir(prog); err != nil {
		return startedProcess{}, err
	}
	userNamespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", c.first.pid))
	if err == nil {
		defer closeAll(userNamespace)
		// If this succeeds, the pid above was still the first process's.
		err = c.first.join(unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC | unix.CLONE_NEWCGROUP | unix.CLONE_NEWPID | unix.CLONE_NEWNS)
	}
	if err != nil {
		return startedProcess{}, fmt.Errorf("join the container: %w", err)
	}
	return c.start(prog, streams, 0, func(s *script) {
		if c.hasUserNamespace() {
			s.add("join the user namespace", unix.SYS_SETNS, userNamespace.Fd(), unix.CLONE_NEWUSER)
		}
		s.closeOtherFiles()
	})
}

// release removes what is left after the first process has ended, or did not start.
func (c *liveContainer) release() {
	killOthers := func() {
		if c.sharesProcesses && c.first != nil {
			c.killProcesses()
		}
	}
	// An exec that was stopped while it started holds the lock, and another may start until we have it.
	killOthers()
	c.open.Lock()
	c.ended = true
	c.open.Unlock()
	killOthers()
	closeAll(c.dev, c.root.top, c.mounts)
	if err := os.RemoveAll(c.dir); err != nil {
		fmt.Fprintf(os.Stderr, "%s: remove a container's layer: %v\n", Name, err)
	}
}
