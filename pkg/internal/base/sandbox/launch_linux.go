package sandbox

import (
	"cmp"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const supervisorNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET

// launch starts the supervisor, which ends when the other end of control is closed.
func launch(control *os.File, log io.Writer) (*exec.Cmd, error) {
	cmd := &exec.Cmd{
		Path:       ownProgram(),
		Args:       []string{Name},
		Env:        []string{},
		Dir:        "/",
		Stderr:     log,
		ExtraFiles: []*os.File{control},
		SysProcAttr: &syscall.SysProcAttr{
			Setsid:      true,
			Cloneflags:  supervisorNamespaces,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		},
	}
	if dir := os.Getenv("GOCOVERDIR"); dir != "" {
		cmd.Env = append(cmd.Env, "GOCOVERDIR="+dir)
	}
	return cmd, cmd.Start()
}

// ownProgram prefers the program's path to /proc/self/exe, because protectProgram works only on a
// program that was opened in the supervisor's mount namespace. A deleted or replaced one needs no protection.
func ownProgram() string {
	const link = "/proc/self/exe"
	path, _ := os.Readlink(link)
	running, runningErr := os.Stat(link)
	stored, storedErr := os.Stat(path)
	if runningErr == nil && storedErr == nil && os.SameFile(running, stored) {
		return path
	}
	return link
}

func socketPair() (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "sandbox")
	ours, err := unixConn(os.NewFile(uintptr(fds[0]), "sandbox"))
	if err != nil {
		closeAll(theirs)
		return nil, nil, err
	}
	return ours, theirs, nil
}

func replaceSocket(raw syscall.RawConn, socket *os.File) error {
	var err error
	controlErr := raw.Control(func(fd uintptr) {
		if err = unix.Dup3(fdOf(socket), int(fd), unix.O_CLOEXEC); err == nil {
			err = unix.SetNonblock(int(fd), true)
		}
	})
	return cmp.Or(controlErr, err)
}

func fdOf(file *os.File) int { return int(file.Fd()) }
