package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/seccomp"
)

// defaultPath is searched if a command has no PATH.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

type startedProcess struct {
	*child
	terminal *os.File
}

// start forks the calling thread and runs a program. The steps of enterContainer must close all other files.
func (c *liveContainer) start(prog program, streams []*os.File, namespaces uintptr, enterContainer func(*script)) (startedProcess, error) {
	file, err := c.findProgram(prog)
	if err != nil {
		return startedProcess{}, err
	}
	terminal, fallback, err := c.openDefaultStream(prog.Terminal)
	if err != nil {
		return startedProcess{}, err
	}
	defer closeAll(fallback)
	standard := [3]*os.File{fallback, fallback, fallback}
	for i, number := range prog.Streams {
		standard[number] = streams[i]
	}

	s := newScript()
	s.add("start a session", unix.SYS_SETSID)
	for number, stream := range standard {
		s.add("connect a stream", unix.SYS_DUP3, stream.Fd(), uintptr(number))
	}
	if prog.Terminal {
		s.add("size the terminal", unix.SYS_IOCTL, 0, unix.TIOCSWINSZ, pointerTo(s, &unix.Winsize{Col: prog.Width, Row: prog.Height}))
		s.add("take the terminal", unix.SYS_IOCTL, 0, unix.TIOCSCTTY)
	}
	enterContainer(s)
	s.add("enter the working directory "+prog.workingDir(), unix.SYS_CHDIR, s.text(prog.workingDir()))
	s.dropPrivileges()
	s.resetSignals()
	action := fmt.Sprintf("exec %q", file)
	s.add(action, unix.SYS_EXECVE, s.text(file), s.texts(prog.Args), s.texts(prog.Env))

	process, err := s.run(namespaces)
	if err != nil {
		closeAll(terminal)
		if failed, ok := errors.AsType[*stepError](err); ok && failed.action == action {
			err = c.explainExec(err, prog.absolute(file))
		}
		return startedProcess{}, err
	}
	return startedProcess{process, terminal}, nil
}

func (c *liveContainer) explainExec(err error, file string) error {
	switch {
	case errors.Is(err, unix.ENOENT) && c.isExecutable(file):
		return fmt.Errorf("%w: the file exists, but its interpreter or dynamic loader does not", err)
	case errors.Is(err, unix.ENOEXEC):
		return fmt.Errorf("%w: it is neither a Linux program for this processor nor a script with a #! line", err)
	}
	return err
}

func (p program) workingDir() string { return path.Join("/", p.Dir) }

func (p program) absolute(file string) string {
	if path.IsAbs(file) {
		return file
	}
	return p.workingDir() + "/" + file
}

func (c *liveContainer) makeWorkingDir(prog program) error {
	dir, err := c.root.findOrMake(prog.workingDir(), os.ModeDir|0o755)
	if err != nil {
		return fmt.Errorf("make the working directory %s: %w", prog.Dir, err)
	}
	closeAll(dir)
	return nil
}

func (c *liveContainer) findProgram(prog program) (string, error) {
	if len(prog.Args) == 0 || prog.Args[0] == "" {
		return "", errors.New("no command specified")
	}
	name := prog.Args[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	dirs := defaultPath
	for _, variable := range prog.Env {
		if value, found := strings.CutPrefix(variable, "PATH="); found {
			dirs = value
		}
	}
	for dir := range strings.SplitSeq(dirs, ":") {
		if file := cmp.Or(dir, ".") + "/" + name; c.isExecutable(prog.absolute(file)) {
			return file, nil
		}
	}
	return "", fmt.Errorf("exec: %q: executable file not found in $PATH", name)
}

func (c *liveContainer) isExecutable(name string) bool {
	file, err := c.root.find(name)
	if err != nil {
		return false
	}
	defer closeAll(file)
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// openDefaultStream opens the container's /dev/null, or both sides of a new terminal.
func (c *liveContainer) openDefaultStream(terminal bool) (master, stream *os.File, err error) {
	dev := tree{c.dev, unix.RESOLVE_BENEATH}
	if !terminal {
		if stream, err = dev.open("null", unix.O_RDWR); err != nil {
			return nil, nil, fmt.Errorf("open /dev/null: %w", err)
		}
		return nil, stream, nil
	}
	// Without blocking, closing the master ends a read in the caller's process.
	if master, err = dev.open("pts/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK); err != nil {
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	number, err := unix.IoctlGetUint32(fdOf(master), unix.TIOCGPTN)
	if err = cmp.Or(err, unix.IoctlSetPointerInt(fdOf(master), unix.TIOCSPTLCK, 0)); err == nil {
		stream, err = dev.open("pts/"+strconv.Itoa(int(number)), unix.O_RDWR|unix.O_NOCTTY)
	}
	if err != nil {
		closeAll(master)
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	return master, stream, nil
}

// dropPrivileges leaves root a container runtime's default capabilities, but for MKNOD and SETFCAP. Other users get none.
func (s *script) dropPrivileges() {
	kept := []uintptr{
		unix.CAP_AUDIT_WRITE, unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL,
		unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW, unix.CAP_SETGID, unix.CAP_SETPCAP, unix.CAP_SETUID, unix.CAP_SYS_CHROOT,
	}
	for capability := range uintptr(64) {
		if !slices.Contains(kept, capability) {
			s.add("drop capabilities", unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability)
			s.tolerate(unix.EINVAL)
		}
	}
	s.add("set no_new_privs", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	filter := seccomp.Filter()
	// Without SPEC_ALLOW, kernels before 5.16 slow every filtered process down.
	s.add("load the seccomp filter", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		pointerTo(s, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}))
}
