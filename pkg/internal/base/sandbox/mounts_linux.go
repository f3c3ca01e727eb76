package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

var errReplaced = errors.New("the file was replaced meanwhile")

// resolveMounts returns a container's mounts with /dev/shm, parents first, and with a path as each source.
// The calling thread must be in the pod's mount namespace.
func (p *livePod) resolveMounts(mounts []Mount) ([]Mount, error) {
	// No volume has an empty name.
	shm, err := p.tmpfs("", "mode=1777,size=64m")
	if err != nil {
		return nil, err
	}
	result := []Mount{{Source: shm, Target: "/dev/shm"}}
	for _, mount := range mounts {
		mount.Target = path.Join("/", mount.Target)
		switch {
		case mount.Source == "":
			return nil, fmt.Errorf("mount %s: it has no source", mount.Target)
		case strings.HasPrefix(mount.Target+"/", "/proc/"):
			return nil, fmt.Errorf("mount %s: nothing can be mounted in /proc", mount.Target)
		case mount.InMemory:
			if mount.Source, err = p.tmpfs(mount.Source, "mode=1777"); err != nil {
				return nil, err
			}
		}
		result = append(result, mount)
	}
	slices.SortStableFunc(result, func(a, b Mount) int {
		return cmp.Compare(strings.Count(a.Target, "/"), strings.Count(b.Target, "/"))
	})
	return result, nil
}

// bindAll makes the mounts in root. As with a kubelet, a read-only volume can hold the mount point of another.
func bindAll(root tree, mounts []Mount) error {
	var readOnly []*os.File
	for _, mount := range mounts {
		mounted, err := bind(root, mount)
		if err != nil {
			return fmt.Errorf("mount %s: %w", mount.Target, err)
		}
		defer closeAll(mounted)
		if mount.ReadOnly {
			// This fails if the source is read-only on the host.
			_ = setMountFlags(mounted, 0, unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
			readOnly = append(readOnly, mounted)
		}
	}
	for _, mounted := range readOnly {
		if err := makeReadOnly(mounted); err != nil {
			return fmt.Errorf("mount %s: %w", mounted.Name(), err)
		}
	}
	return nil
}

func bind(root tree, mount Mount) (*os.File, error) {
	source, err := findSource(mount)
	if err != nil {
		return nil, err
	}
	defer closeAll(source)
	target, err := findTarget(root, mount.Target, source)
	if err != nil {
		return nil, err
	}
	defer closeAll(target)

	fd, err := unix.OpenTree(fdOf(source), "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return nil, os.NewSyscallError("open_tree", err)
	}
	mounted := os.NewFile(uintptr(fd), mount.Target)
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if mount.ReadOnly {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if err = setMountFlags(mounted, unix.AT_RECURSIVE, attr); err == nil {
		err = os.NewSyscallError("move_mount", unix.MoveMount(fd, "", fdOf(target), "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
	}
	if err == nil {
		return mounted, nil
	}
	closeAll(mounted)
	if errors.Is(err, unix.ENOENT) {
		return nil, errReplaced
	}
	return nil, err
}

func setMountFlags(mount *os.File, flags uint, attr unix.MountAttr) error {
	return os.NewSyscallError("mount_setattr", unix.MountSetattr(fdOf(mount), "", unix.AT_EMPTY_PATH|flags, &attr))
}

// makeReadOnly leaves the mounts below as they are.
func makeReadOnly(mount *os.File) error {
	return setMountFlags(mount, 0, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

func findSource(mount Mount) (*os.File, error) {
	source, err := openPath(mount.Source)
	if err != nil || mount.SubPath == "" {
		return source, err
	}
	defer closeAll(source)
	part, err := tree{source, unix.RESOLVE_BENEATH}.findOrMake(mount.SubPath, os.ModeDir|0o777)
	if errors.Is(err, unix.EXDEV) {
		return nil, fmt.Errorf("subPath %q leads outside the volume", mount.SubPath)
	} else if err != nil {
		return nil, fmt.Errorf("subPath %q: %w", mount.SubPath, err)
	}
	return part, nil
}

// findTarget returns a mount point of the same kind as source.
func findTarget(root tree, name string, source *os.File) (*os.File, error) {
	sourceInfo, err := source.Stat()
	if err != nil {
		return nil, err
	}
	target, err := root.findOrMake(name, sourceInfo.Mode()&os.ModeDir|0o755)
	if err != nil {
		return nil, fmt.Errorf("make the mount point: %w", err)
	}
	targetInfo, targetErr := target.Stat()
	rootInfo, rootErr := root.top.Stat()
	switch err = cmp.Or(targetErr, rootErr); {
	case err != nil:
	case os.SameFile(targetInfo, rootInfo):
		err = errors.New("nothing can be mounted on the root")
	case targetInfo.IsDir() && !sourceInfo.IsDir():
		err = errors.New("a file cannot be mounted on a directory")
	case !targetInfo.IsDir() && sourceInfo.IsDir():
		err = errors.New("a directory cannot be mounted on a file")
	default:
		return target, nil
	}
	closeAll(target)
	return nil, err
}
