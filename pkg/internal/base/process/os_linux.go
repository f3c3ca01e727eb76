package process

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"syscall"
)

const descriptorDir = "/proc/self/fd"

// Self returns the path by which to start this binary again. It works even after
// the file was replaced or removed.
func Self() string { return "/proc/self/exe" }

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// isZombie also requires the other threads to have exited: the main thread becomes a zombie first,
// and the last one closes the files.
func isZombie(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && bytes.Contains(status, []byte("\nState:\tZ")) && bytes.Contains(status, []byte("\nThreads:\t1\n"))
}

// groupHasOpen reports whether another process, in that group, has the file open.
func groupHasOpen(group int, file *os.File) bool {
	wanted, err := file.Stat()
	if err != nil {
		return false
	}
	return slices.ContainsFunc(allProcesses(), func(pid int) bool {
		if its, err := syscall.Getpgid(pid); err != nil || its != group || pid == os.Getpid() {
			return false
		}
		descriptors, _ := numberedEntries(fmt.Sprintf("/proc/%d/fd", pid))
		return slices.ContainsFunc(descriptors, func(fd int) bool {
			info, err := os.Stat(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
			return err == nil && os.SameFile(info, wanted)
		})
	})
}

// groupRuns does not count zombies, which a container's PID 1 may never reap.
func groupRuns(group int) bool {
	if syscall.Kill(-group, 0) != nil {
		return false
	}
	return slices.ContainsFunc(allProcesses(), func(pid int) bool {
		its, err := syscall.Getpgid(pid)
		return err == nil && its == group && !isZombie(pid)
	})
}

func allProcesses() []int {
	pids, _ := numberedEntries("/proc")
	return pids
}
