package config

import (
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

// Mounts are the volumes of one component. Components share the daemon's file system, so nothing
// is mounted: each mount path in an argument or variable is replaced by its host path.
type Mounts []v1alpha1.Volume

// MountsOf lists a component's own volumes, and then those of its patches.
func MountsOf(cluster *v1alpha1.KwokctlConfiguration, component string) Mounts {
	var mounts Mounts
	for _, own := range cluster.Components {
		if own.Name == component {
			mounts = append(mounts, own.Volumes...)
		}
	}
	for _, p := range cluster.ComponentsPatches {
		if p.Name == component {
			mounts = append(mounts, p.ExtraVolumes...)
		}
	}
	return mounts
}

// pathSeparators may stand before and after a path in an argument, as in --files=/a,/b.
const pathSeparators = "=,: "

// OnHost replaces the mount paths in a text.
func (m Mounts) OnHost(text string) string {
	var translated strings.Builder
	for at := 0; at < len(text); {
		if at == 0 || strings.IndexByte(pathSeparators, text[at-1]) >= 0 || strings.HasSuffix(text[:at], "://") {
			if volume, found := m.holding(text[at:]); found {
				translated.WriteString(volume.HostPath)
				at += len(volume.MountPath)
				continue
			}
		}
		translated.WriteByte(text[at])
		at++
	}
	return translated.String()
}

// holding finds the innermost volume that holds the path at the start of a text. Of two at one path, the later counts.
func (m Mounts) holding(text string) (innermost v1alpha1.Volume, found bool) {
	for _, volume := range m {
		// A host path below the mount path would otherwise be translated a second time.
		translated := len(volume.HostPath) > len(volume.MountPath) && startsWithPath(text, volume.HostPath)
		if startsWithPath(text, volume.MountPath) && !translated && len(volume.MountPath) >= len(innermost.MountPath) {
			innermost, found = volume, true
		}
	}
	return innermost, found
}

func startsWithPath(text, dir string) bool {
	rest, starts := strings.CutPrefix(text, dir)
	return starts && dir != "" && (rest == "" || strings.IndexByte("/"+pathSeparators, rest[0]) >= 0)
}
