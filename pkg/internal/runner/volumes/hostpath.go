package volumes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
)

// hostPath returns a path in the node's own tree, which starts empty. The whole tree is
// the mount's source, as a pod that mounts a parent of the path may have made links in it.
func (m *Manager) hostPath(ctx context.Context, node string, source *corev1.HostPathVolumeSource) (sandbox.Mount, error) {
	uid, err := m.nodes.currentUID(ctx, node)
	if err != nil {
		return sandbox.Mount{}, err
	}
	dir, err := m.nodes.directory(node, uid, 0o755)
	if err != nil {
		return sandbox.Mount{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return sandbox.Mount{}, err
	}
	defer func() { _ = root.Close() }()
	subPath := strings.TrimPrefix(path.Clean("/"+source.Path), "/")
	if err := ensureHostPath(root, path.Clean(subPath), ptr.Deref(source.Type, corev1.HostPathUnset)); err != nil {
		return sandbox.Mount{}, fmt.Errorf("hostPath type check failed: %s %w", source.Path, err)
	}
	return sandbox.Mount{Source: dir, SubPath: subPath}, nil
}

// ensureHostPath makes a missing directory or file even if the type says that it must exist, as nothing
// else would make it. A socket exists only if another pod made it.
func ensureHostPath(root *os.Root, name string, pathType corev1.HostPathType) error {
	wanted, description := fileTypeOf(pathType)
	info, err := root.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		if wanted != fs.ModeDir && wanted != 0 {
			return fmt.Errorf("is not a %s: a simulated node has none of the host's files", description)
		}
		if err = createHostPath(root, name, wanted); err == nil || errors.Is(err, fs.ErrExist) {
			info, err = root.Stat(name)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot be used: %w", err)
	}
	if pathType != corev1.HostPathUnset && info.Mode().Type() != wanted {
		return fmt.Errorf("is not a %s", description)
	}
	return nil
}

func createHostPath(root *os.Root, name string, fileType fs.FileMode) error {
	if fileType == fs.ModeDir {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

func fileTypeOf(pathType corev1.HostPathType) (fileType fs.FileMode, description string) {
	switch pathType {
	case corev1.HostPathFile, corev1.HostPathFileOrCreate:
		return 0, "file"
	case corev1.HostPathSocket:
		return fs.ModeSocket, "socket file"
	case corev1.HostPathCharDev:
		return fs.ModeDevice | fs.ModeCharDevice, "character device"
	case corev1.HostPathBlockDev:
		return fs.ModeDevice, "block device"
	}
	return fs.ModeDir, "directory"
}
