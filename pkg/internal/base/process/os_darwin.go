package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const descriptorDir = "/dev/fd"

// Self returns the path by which to start this binary again.
func Self() string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return path
}

// childAttributes has no parent-death signal here; Reap ends what is left.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

func isZombie(pid int) bool {
	const zombie = 5 // SZOMB in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == zombie
}

// groupHasOpen cannot see another process's files without cgo, so it assumes that
// any group that exists and is not ours is the one that holds the lock.
func groupHasOpen(group int, _ *os.File) bool {
	return group != syscall.Getpgrp() && syscall.Kill(-group, 0) == nil
}

func groupRuns(group int) bool { return syscall.Kill(-group, 0) == nil }

func allProcesses() []int {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(infos))
	for i, info := range infos {
		pids[i] = int(info.Proc.P_pid)
	}
	return pids
}
