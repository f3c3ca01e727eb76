package volumes

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	kubecontainer "k8s.io/kubernetes/pkg/kubelet/container"
	"k8s.io/kubernetes/pkg/volume/validation"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
)

// Mounts returns a container's mounts. env has the NAME=value pairs for subPathExpr.
// An error is the message of a CreateContainerConfigError.
func (s *Set) Mounts(container *corev1.Container, env []string) ([]sandbox.Mount, error) {
	if len(container.VolumeDevices) > 0 {
		return nil, fmt.Errorf("cannot map volume %q: a simulated node has no block devices; mount a claim with volumeMode Filesystem", container.VolumeDevices[0].Name)
	}
	var mounts []sandbox.Mount
	for _, wanted := range container.VolumeMounts {
		mount, ok := s.volumes[wanted.Name]
		if !ok {
			return nil, fmt.Errorf("cannot find volume %q to mount into container %q; an ephemeral container can mount only a volume that another container mounts", wanted.Name, container.Name)
		}
		subPath, err := subPathOf(wanted, env)
		if err != nil {
			return nil, err
		}
		if mount.SubPath = path.Join(mount.SubPath, subPath); mount.SubPath == "." {
			mount.SubPath = ""
		}
		mount.Target = path.Join("/", wanted.MountPath)
		mount.ReadOnly = mount.ReadOnly || wanted.ReadOnly
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

func subPathOf(mount corev1.VolumeMount, env []string) (subPath string, err error) {
	if subPath = mount.SubPath; mount.SubPathExpr != "" {
		variables := make([]kubecontainer.EnvVar, len(env))
		for i, variable := range env {
			variables[i].Name, variables[i].Value, _ = strings.Cut(variable, "=")
		}
		if subPath, err = kubecontainer.ExpandContainerVolumeMounts(mount, variables); err != nil {
			return "", err
		}
	}
	if path.IsAbs(subPath) {
		return "", fmt.Errorf("error SubPath `%s` must not be an absolute path", subPath)
	}
	if err := validation.ValidatePathNoBacksteps(subPath); err != nil {
		return "", fmt.Errorf("unable to provision SubPath `%s`: %w", subPath, err)
	}
	return subPath, nil
}

// Open opens a regular file of a volume for reading. A link never leads out of the volume.
func (s *Set) Open(volume, name string) (*os.File, error) {
	mount, ok := s.volumes[volume]
	if !ok {
		return nil, fmt.Errorf("cannot find the volume %q", volume)
	} else if mount.InMemory {
		return nil, errors.New("only containers can read an emptyDir in memory; remove its medium")
	}
	root, err := os.OpenRoot(mount.Source)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := root.OpenFile(path.Join(mount.SubPath, name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return file, nil
}
