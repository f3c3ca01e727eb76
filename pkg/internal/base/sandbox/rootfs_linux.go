package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// mountRoot mounts a writable overlay of root, with its layer in dir, and returns the mount.
func mountRoot(root, dir string) (*os.File, error) {
	if root == "" {
		root = filepath.Join(dir, "empty")
		if err := os.Mkdir(root, 0o755); err != nil {
			return nil, err
		}
	}
	lower, err := os.OpenFile(root, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, fmt.Errorf("the root file system: %w", err)
	}
	defer closeAll(lower)
	layer := filepath.Join(dir, "layer")
	if err := os.Mkdir(layer, 0o700); err != nil {
		return nil, err
	}
	mounted, err := mountOverlay(lower, layer)
	// NFS, eCryptfs and another overlay cannot hold a writable layer, but memory can.
	if err != nil && unix.Mount("tmpfs", layer, "tmpfs", 0, "mode=700") == nil {
		mounted, err = mountOverlay(lower, layer)
	}
	switch {
	case errors.Is(err, unix.ENODEV):
		return nil, errors.New("the kernel has no overlay file system: load it with `sudo modprobe overlay`")
	case err != nil:
		return nil, fmt.Errorf("mount an overlay on %s: %w: the directory must have no mounts below it, and be on a local file system such as ext4 or XFS", root, err)
	}
	return mounted, nil
}

func mountOverlay(lower *os.File, layer string) (*os.File, error) {
	var dirs [3]*os.File
	defer func() { closeAll(dirs[:]...) }()
	for i, name := range []string{"upper", "work", "root"} {
		path := filepath.Join(layer, name)
		err := os.Mkdir(path, 0o755)
		if err == nil {
			dirs[i], err = openPath(path)
		}
		if err != nil {
			return nil, err
		}
	}
	upper, work, target := dirs[0], dirs[1], dirs[2].Name()
	if err := adoptDirectories(lower.Name(), upper.Name()); err != nil {
		return nil, err
	}
	// Descriptors avoid commas and colons in paths. Without volatile, each unmount would sync the host's file system.
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,userxattr,volatile", pathOf(lower), pathOf(upper), pathOf(work))
	if err := unix.Mount("overlay", target, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return nil, err
	}
	// With a work directory that it cannot use, the kernel mounts the overlay read-only.
	if err := unix.Access(target, unix.W_OK); err != nil {
		return nil, err
	}
	return openPath(target)
}

// adoptDirectories repeats the directories of a root that belongs to another user in the upper layer.
// The kernel cannot copy them there, as their owner has no id in the sandbox, so nothing could be made in them.
func adoptDirectories(root, upper string) error {
	var stat unix.Stat_t
	if err := unix.Stat(root, &stat); err != nil || stat.Uid == 0 && stat.Gid == 0 {
		return err
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || name == "." {
			// A directory that cannot be read stays so.
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		path := filepath.Join(upper, name)
		return cmp.Or(os.Mkdir(path, 0o700), os.Chmod(path, info.Mode()))
	})
}

// makeSystemDirs makes /proc and /tmp if they are missing, and mounts /dev, which it returns.
func makeSystemDirs(root *os.File) (*os.File, error) {
	if err := unix.Mkdirat(fdOf(root), "tmp", 0o777); err == nil {
		if err := unix.Fchmodat(fdOf(root), "tmp", unix.S_ISVTX|0o777, 0); err != nil {
			return nil, fmt.Errorf("make /tmp: %w", err)
		}
	}
	// The mounts on these go by path, so they must not be links.
	for _, name := range []string{"proc", "dev"} {
		var stat unix.Stat_t
		if err := unix.Mkdirat(fdOf(root), name, 0o755); err != nil && !errors.Is(err, unix.EEXIST) {
			return nil, fmt.Errorf("make /%s: %w", name, err)
		}
		if unix.Fstatat(fdOf(root), name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			return nil, fmt.Errorf("/%s of the root file system is not a directory", name)
		}
	}
	dev := filepath.Join(root.Name(), "dev")
	if err := mountDev(dev); err != nil {
		return nil, fmt.Errorf("set up /dev: %w", err)
	}
	return openPath(dev)
}

func mountDev(dev string) error {
	if err := unix.Mount("tmpfs", dev, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755,size=64m"); err != nil {
		return err
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		// A device on a read-only mount can be written to, but its mode on the host cannot be changed.
		path := filepath.Join(dev, name)
		err := cmp.Or(
			unix.Mknod(path, unix.S_IFREG|0o666, 0),
			unix.Mount("/dev/"+name, path, "", unix.MS_BIND, ""),
			unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
	} {
		if err := os.Symlink(target, filepath.Join(dev, name)); err != nil {
			return err
		}
	}
	pts := filepath.Join(dev, "pts")
	if err := os.Mkdir(pts, 0o755); err != nil {
		return err
	}
	return unix.Mount("devpts", pts, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620")
}

// enterRoot adds the steps that mount /proc and replace the host's files with root. The kernel
// allows a new /proc only while the host's is still there.
func (s *script) enterRoot(root *os.File) {
	s.add("enter the root", unix.SYS_FCHDIR, root.Fd())
	s.mount("proc", "proc", "proc", procMountFlags())
	for _, name := range readOnlyInProc() {
		if _, err := os.Stat("/proc/" + name); err == nil {
			s.mount("proc/"+name, "proc/"+name, "", unix.MS_BIND)
			s.makeReadOnly("proc/" + name)
		}
	}
	for _, name := range []string{"acpi", "asound", "interrupts", "kcore", "key-users", "keys", "latency_stats", "sched_debug", "scsi", "timer_list", "timer_stats"} {
		if info, err := os.Stat("/proc/" + name); err == nil && info.IsDir() {
			s.mount("tmpfs", "proc/"+name, "tmpfs", unix.MS_RDONLY)
		} else if err == nil {
			s.mount("/dev/null", "proc/"+name, "", unix.MS_BIND)
			s.makeReadOnly("proc/" + name)
		}
	}
	s.add("change the root", unix.SYS_PIVOT_ROOT, s.text("."), s.text("."))
	s.add("unmount the host's files", unix.SYS_UMOUNT2, s.text("."), unix.MNT_DETACH)
}

// readOnlyInProc returns the entries of /proc that a container may not change. The host's root
// owns all that describe the machine, and could change their modes for the host too.
func readOnlyInProc() []string {
	usual := []string{"bus", "fs", "irq", "sys", "sysrq-trigger"}
	var stat unix.Stat_t
	if unix.Stat("/proc/stat", &stat) != nil || stat.Uid != 0 {
		return usual
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return usual
	}
	var names []string
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil && entry.Type() != fs.ModeSymlink {
			names = append(names, entry.Name())
		}
	}
	return names
}
