package container

import (
	"path/filepath"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
)

// Volume is a component's volume at its mount path, for the paths that no argument gives:
// those built into a program, and those in its files.
type Volume struct {
	Mount
	At string
}

// Volumes lists the volumes that can be at their mount paths, beside the given mounts. All components
// share the container, so one is left out if it would hide, or lie in, anything else that is mounted.
func Volumes(planned *plan.Plan, mounts []Mount) []Volume {
	var all []Volume
	for _, component := range planned.Components {
		for _, declared := range component.Mounts {
			index := slices.IndexFunc(all, func(v Volume) bool { return v.Path == declared.HostPath && v.At == declared.MountPath })
			if index < 0 {
				index, all = len(all), append(all, Volume{Mount{Path: declared.HostPath}, declared.MountPath})
			}
			all[index].Writable = all[index].Writable || !declared.ReadOnly
		}
	}
	taken := []string{program, "/proc", "/sys", "/dev", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf"}
	for _, mount := range mounts {
		taken = append(taken, mount.Path)
	}
	return slices.DeleteFunc(slices.Clone(all), func(v Volume) bool {
		overlaps := func(path string) bool { return within(path, v.At) || within(v.At, path) }
		return v.At == "/tmp" || v.At == "/run" || slices.ContainsFunc(taken, overlaps) ||
			slices.ContainsFunc(all, func(other Volume) bool { return other != v && overlaps(other.At) })
	})
}

// rootsFile is the first place where a Go program looks for the system's certificate authorities.
const rootsFile = "/etc/ssl/certs/ca-certificates.crt"

// hostRootsFiles are the paths of that bundle on Debian, Fedora and SUSE, and on systems like them.
func hostRootsFiles() []string {
	return []string{rootsFile, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}
}

// withRoots adds the first of the host's bundles that exists, so that a webhook or an OIDC issuer
// is trusted as it is in the other runtimes. What the user mounts at that place wins.
func withRoots(volumes []Volume, mounts []Mount, bundles []string) []Volume {
	if slices.ContainsFunc(volumes, func(v Volume) bool { return within(rootsFile, v.At) }) ||
		slices.ContainsFunc(mounts, func(m Mount) bool { return within(rootsFile, m.Path) }) {
		return volumes
	}
	for _, bundle := range bundles {
		if file, err := filepath.EvalSymlinks(bundle); err == nil {
			return append(volumes, Volume{Mount{Path: file}, rootsFile})
		}
	}
	return volumes
}
