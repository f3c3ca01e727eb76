package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/namespace"
)

// A script is a list of system calls for a forked process. Only a process in a new PID namespace can
// mount its /proc, and only one with a single thread can join a user namespace. os/exec can do
// neither before the program starts, and starting our own program first would take far longer.
type script struct {
	steps []step
	// memory keeps what the steps point to on the heap, where it does not move.
	memory []unsafe.Pointer
	// The process writes the failed step to report, which closes when the program starts.
	failure, report *os.File
	err             error
}

type step struct {
	action string
	trap   uintptr
	args   [6]uintptr
	// harmless is an error that does not stop the script.
	harmless syscall.Errno
}

const (
	// firstFreeFD is the descriptor that a step opens after closeOtherFiles.
	firstFreeFD = 3
	lastSignal  = 64
	// signalSetSize is the size of the kernel's sigset_t.
	signalSetSize = lastSignal / 8
	// workingDir is AT_FDCWD as an argument.
	workingDir = ^uintptr(-unix.AT_FDCWD - 1)
)

// newScript returns an empty script, which must be run.
func newScript() *script {
	s := &script{}
	var fds [2]int
	if s.err = unix.Pipe2(fds[:], unix.O_CLOEXEC); s.err != nil {
		return s
	}
	s.failure = os.NewFile(uintptr(fds[0]), "failure")
	var report int
	if report, s.err = unix.FcntlInt(uintptr(fds[1]), unix.F_DUPFD_CLOEXEC, firstFreeFD+1); s.err == nil {
		s.report = os.NewFile(uintptr(report), "report")
	}
	_ = unix.Close(fds[1])
	return s
}

func (s *script) add(action string, trap uintptr, args ...uintptr) {
	next := step{action: action, trap: trap}
	copy(next.args[:], args)
	s.steps = append(s.steps, next)
}

// tolerate lets the last step fail with errno.
func (s *script) tolerate(errno syscall.Errno) { s.steps[len(s.steps)-1].harmless = errno }

func pointerTo[T any](s *script, value *T) uintptr {
	s.memory = append(s.memory, unsafe.Pointer(value))
	return uintptr(unsafe.Pointer(value))
}

func (s *script) text(text string) uintptr {
	pointer, err := unix.BytePtrFromString(text)
	if err != nil {
		s.err = errors.New("an argument, variable or path has a NUL character")
	}
	return pointerTo(s, pointer)
}

func (s *script) texts(texts []string) uintptr {
	list := make([]uintptr, len(texts)+1)
	for i, text := range texts {
		list[i] = s.text(text)
	}
	return pointerTo(s, &list[0])
}

// closeOtherFiles leaves the standard streams and the report.
func (s *script) closeOtherFiles() {
	s.add("close files", unix.SYS_CLOSE_RANGE, firstFreeFD, s.report.Fd()-1)
	s.add("close files", unix.SYS_CLOSE_RANGE, s.report.Fd()+1, math.MaxUint32)
}

// mapIDs gives the process's user and group, as they were before it made a user namespace, new numbers.
// It must come after closeOtherFiles.
func (s *script) mapIDs(user, outerUser, group, outerGroup uint32) {
	for _, file := range [][2]string{
		{"/proc/self/setgroups", "deny"},
		{"/proc/self/gid_map", fmt.Sprintln(group, outerGroup, 1)},
		{"/proc/self/uid_map", fmt.Sprintln(user, outerUser, 1)},
	} {
		path, content := file[0], file[1]
		s.add("open "+path, unix.SYS_OPENAT, workingDir, s.text(path), unix.O_WRONLY)
		s.add("write "+path, unix.SYS_WRITE, firstFreeFD, s.text(content), uintptr(len(content)))
		s.add("close "+path, unix.SYS_CLOSE, firstFreeFD)
	}
}

func (s *script) mount(source, target, fileSystem string, flags uintptr) {
	s.add("mount "+target, unix.SYS_MOUNT, s.text(source), s.text(target), s.text(fileSystem), flags)
}

func (s *script) makeReadOnly(target string) {
	attr := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	s.add("make "+target+" read-only", unix.SYS_MOUNT_SETATTR, workingDir, s.text(target), 0, pointerTo(s, attr), unsafe.Sizeof(*attr))
}

// The dispositions of a signal: SIG_DFL and SIG_IGN.
const (
	signalDefault = iota
	signalIgnored
)

func (s *script) setDisposition(signal Signal, disposition uintptr) {
	// The handler is the first field of the kernel's struct sigaction.
	action := &[4]uintptr{disposition}
	s.add("reset signals", unix.SYS_RT_SIGACTION, uintptr(signal), pointerTo(s, action), 0, signalSetSize)
}

// resetSignals removes Go's handlers, and then unblocks the signals.
func (s *script) resetSignals() {
	for signal := Signal(1); signal <= lastSignal; signal++ {
		if signal != unix.SIGKILL && signal != unix.SIGSTOP {
			s.setDisposition(signal, signalDefault)
		}
	}
	s.add("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, pointerTo(s, new(uint64)), 0, signalSetSize)
}

// run forks the calling thread into new namespaces. It returns when the script has started a
// program, closed its report or ended.
func (s *script) run(namespaces uintptr) (*child, error) {
	defer closeAll(s.failure, s.report)
	if s.err != nil {
		return nil, s.err
	}
	pid, err := s.fork(namespaces)
	if err != nil {
		return nil, fmt.Errorf("create a process and its namespaces: %w", namespace.ExplainLimit(err))
	}
	closeAll(s.report)
	process, err := watchChild(pid)
	if err != nil {
		return nil, err
	}
	var failed [8]byte
	if _, err := io.ReadFull(s.failure, failed[:]); err != nil {
		return process, nil
	}
	process.wait()
	index, errno := binary.NativeEndian.Uint32(failed[:]), binary.NativeEndian.Uint32(failed[4:])
	return nil, &stepError{action: s.steps[index].action, errno: syscall.Errno(errno)}
}

type stepError struct {
	action string
	errno  syscall.Errno
}

func (e *stepError) Error() string { return e.action + ": " + e.errno.Error() }
func (e *stepError) Unwrap() error { return e.errno }

func (s *script) fork(namespaces uintptr) (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Go's signal handlers must not run in the new process.
	var all, previous unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &previous); err != nil {
		return 0, err
	}
	pid, errno := forkAndRun(namespaces|uintptr(unix.SIGCHLD), s.steps, s.report.Fd(), new([2]uint32))
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &previous, nil)
	runtime.KeepAlive(s)
	if errno != 0 {
		return 0, errno
	}
	return int(pid), nil
}

// forkAndRun returns only in the parent. The child has a copy of the Go runtime without its other
// threads, so it must not allocate, grow its stack or call anything but raw system calls.
//
//go:nosplit
//go:norace
//go:nocheckptr
func forkAndRun(flags uintptr, steps []step, report uintptr, failed *[2]uint32) (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, flags, 0, 0, 0, 0, 0)
	if errno != 0 || pid != 0 {
		return pid, errno
	}
	for i := range steps {
		next := &steps[i]
		_, _, errno = syscall.RawSyscall6(next.trap, next.args[0], next.args[1], next.args[2], next.args[3], next.args[4], next.args[5])
		if errno != 0 && errno != next.harmless {
			failed[0], failed[1] = uint32(i), uint32(errno)
			_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, report, uintptr(unsafe.Pointer(failed)), unsafe.Sizeof(*failed), 0, 0, 0)
			break
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
}
