package config

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

// Mounts are the volumes of one component. A component shares the daemon's
// files, so a volume works by putting its host path wherever its mount path is named.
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

// resolveVolume checks a volume's form, and makes its host path absolute.
func (l *loader) resolveVolume(v *v1alpha1.Volume) (err error) {
	types := []string{"DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"}
	switch {
	case v.HostPath == "":
		return errors.New("give it a hostPath")
	case !path.IsAbs(v.MountPath) || path.Clean(v.MountPath) == "/":
		return fmt.Errorf("want a mountPath that starts with / and is not the root, found %q", v.MountPath)
	case v.PathType != "" && !slices.Contains(types, v.PathType):
		return checkChoice("pathType", v.PathType, types)
	}
	v.MountPath = path.Clean(v.MountPath)
	v.HostPath, err = l.absolute(v.HostPath)
	return err
}

// applyVolumes puts host paths into the arguments and variables of each component that has volumes.
func (l *loader) applyVolumes() {
	translateEnvs := func(mounts Mounts, envs []v1alpha1.Env) {
		for index := range envs {
			envs[index].Value = mounts.OnHost(envs[index].Value)
		}
	}
	for _, p := range l.Cluster.ComponentsPatches {
		mounts := MountsOf(&l.Cluster, p.Name)
		for _, arg := range p.ExtraArgs {
			if arg.Value != nil {
				*arg.Value = mounts.OnHost(*arg.Value)
			}
		}
		translateEnvs(mounts, p.ExtraEnvs)
	}
	// What the user gave is compared with what a cluster stores, so it changes alike.
	for _, p := range l.patches {
		translateEnvs(MountsOf(&l.Cluster, p.Name), p.ExtraEnvs)
	}
	for index := range l.Cluster.Components {
		own := &l.Cluster.Components[index]
		mounts := MountsOf(&l.Cluster, own.Name)
		for at, arg := range own.Args {
			own.Args[at] = mounts.OnHost(arg)
		}
		translateEnvs(mounts, own.Envs)
		own.WorkDir = mounts.OnHost(own.WorkDir)
		l.own[index].Component = *own
	}
}
