package sandbox

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// tree is a directory whose paths never resolve outside it, whatever links a container writes meanwhile.
type tree struct {
	top *os.File
	// resolve is RESOLVE_IN_ROOT, which treats top as the root, or RESOLVE_BENEATH, which fails with EXDEV.
	resolve uint64
}

const (
	// maxLinks is the kernel's limit for one path.
	maxLinks = 40
	// maxLookups limits how often a lookup is repeated because something was renamed or mounted during it.
	maxLookups = 1000
)

func openPath(name string) (*os.File, error) { return os.OpenFile(name, unix.O_PATH, 0) }

// find returns a descriptor that only names the file.
func (t tree) find(name string) (*os.File, error) { return t.open(name, unix.O_PATH) }

func (t tree) open(name string, flags uint64) (*os.File, error) {
	how := &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: t.resolve | unix.RESOLVE_NO_MAGICLINKS}
	for lookups := 1; ; lookups++ {
		fd, err := unix.Openat2(fdOf(t.top), name, how)
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if again := errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR); !again || lookups == maxLookups {
			return nil, err
		}
	}
}

// findOrMake is find, but first makes what is missing, also at the end of a link.
func (t tree) findOrMake(name string, mode os.FileMode) (*os.File, error) {
	links := 0
	return t.findOrMakeCounting(name, mode, &links)
}

func (t tree) findOrMakeCounting(name string, mode os.FileMode, links *int) (*os.File, error) {
	file, err := t.find(name)
	// The path is not cleaned, as ".." after a link is not the link's directory.
	dir, base := path.Split(strings.TrimRight(name, "/"))
	if !errors.Is(err, unix.ENOENT) || base == "" || name == "." {
		return file, err
	}
	parentName := dir
	if dir == "" {
		parentName = "."
	}
	parent, err := t.findOrMakeCounting(parentName, os.ModeDir|0o755, links)
	if err != nil {
		return nil, err
	}
	defer closeAll(parent)

	buffer := make([]byte, unix.PathMax)
	if n, err := unix.Readlinkat(fdOf(parent), base, buffer); err == nil {
		if *links++; *links > maxLinks {
			return nil, unix.ELOOP
		}
		target := string(buffer[:n])
		if !path.IsAbs(target) {
			target = dir + target
		}
		return t.findOrMakeCounting(target, mode, links)
	}
	if mode.IsDir() {
		err = unix.Mkdirat(fdOf(parent), base, uint32(mode.Perm()))
	} else {
		err = unix.Mknodat(fdOf(parent), base, unix.S_IFREG|uint32(mode.Perm()), 0)
	}
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return nil, err
	}
	return t.find(name)
}

// pathOf names an open file for calls that take no descriptor.
func pathOf(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(fdOf(file)) }
