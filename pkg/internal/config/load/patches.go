package load

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// mergePatches merges a document's patches by name: a list that it gives replaces that of earlier documents.
func (l *Merged) mergePatches(source string, patches []v1alpha1.ComponentPatch) {
	earlier := len(l.Patches)
	for i, p := range patches {
		origin := fmt.Sprintf("%s: componentsPatches[%d]", source, i)
		for j := range p.ExtraVolumes {
			if err := l.resolveVolume(&p.ExtraVolumes[j]); err != nil {
				l.Fail(fmt.Sprintf("%s.extraVolumes[%d]", origin, j), err)
			}
		}
		for j, env := range p.ExtraEnvs {
			if !config.IsWord(env.Name) {
				l.Fail(fmt.Sprintf("%s.extraEnvs[%d].name", origin, j), fmt.Errorf("want the name of a variable, found %q", env.Name))
			}
		}
		for j := range p.ExtraArgs {
			if err := l.resolveArg(p.Name, &p.ExtraArgs[j]); err != nil {
				l.Fail(fmt.Sprintf("%s.extraArgs[%d]", origin, j), err)
			}
		}
		for j := range earlier {
			old := &l.Patches[j]
			if old.Name == p.Name && p.ExtraArgs != nil {
				old.ExtraArgs = nil
			}
			if old.Name == p.Name && p.ExtraEnvs != nil {
				old.ExtraEnvs = nil
			}
			if old.Name == p.Name && p.ExtraVolumes != nil {
				old.ExtraVolumes = nil
			}
		}
		l.Patches = append(l.Patches, config.Patch{ComponentPatch: p, Origin: origin})
	}
}

// checkPatchNames drops patches for unknown components. It runs after all files are read, as a later one may add the component.
func (l *Merged) checkPatchNames() {
	l.Patches = slices.DeleteFunc(l.Patches, func(p config.Patch) bool {
		err := l.checkKnown(p.Name)
		if err != nil {
			l.Warn(p.Origin, "ignored: "+err.Error())
		}
		return err != nil
	})
}

// addExtraArg takes one value of --extra-args.
func (l *Merged) addExtraArg(text string) {
	const origin = "flag --" + config.ExtraArgsFlag
	component, rest, _ := strings.Cut(text, "=")
	key, value, hasValue := strings.Cut(rest, "=")
	if component == "" || key == "" {
		l.Fail(origin, fmt.Errorf("want component=key=value, or component=key for a bare flag, found %q", text))
		return
	}
	arg := v1alpha1.ExtraArg{Key: key}
	if hasValue {
		arg.Value = &value
	}
	err := l.checkKnown(component)
	if err == nil {
		err = l.resolveArg(component, &arg)
	}
	if err != nil {
		l.Fail(origin, err)
		return
	}
	l.Patches = append(l.Patches, config.Patch{ComponentPatch: v1alpha1.ComponentPatch{Name: component, ExtraArgs: []v1alpha1.ExtraArg{arg}}, Origin: origin})
}

// resolveArg drops the key's dashes, and makes a value that is a path absolute.
func (l *Merged) resolveArg(component string, arg *v1alpha1.ExtraArg) error {
	key := strings.TrimLeft(arg.Key, "-")
	if !config.IsWord(key) {
		return fmt.Errorf("want the name of a flag as the key, apart from its value, found %q", arg.Key)
	}
	if component == componentname.KubeApiserver || component == componentname.KubeControllerManager || component == componentname.KubeScheduler {
		// Upstream reads underscores in flag names as dashes.
		key = strings.ReplaceAll(key, "_", "-")
	}
	arg.Key = key
	if arg.Value == nil || !looksLikePath(key, *arg.Value) {
		return nil
	}
	path, err := l.Absolute(*arg.Value)
	arg.Value = &path
	return err
}

func looksLikePath(key, value string) bool {
	for _, prefix := range []string{"./", "../", "~/"} {
		if strings.HasPrefix(value, prefix) {
			return true
		}
	}
	for _, suffix := range []string{"file", "-path", "-dir", "config", "-certificate", "-key"} {
		if strings.HasSuffix(key, suffix) {
			_, err := os.Stat(value)
			return err == nil
		}
	}
	return false
}

// resolvePatches joins the patches into one for each component that runs.
func (l *selected) resolvePatches() *patched {
	l.Patches = slices.DeleteFunc(l.Patches, func(p config.Patch) bool {
		return len(p.ExtraArgs)+len(p.ExtraEnvs)+len(p.ExtraVolumes) == 0 || !l.warnUnlessRunning(p.Origin, p.Name)
	})
	l.Warnings = slices.Compact(l.Warnings)
	for _, name := range slices.Concat(l.Options.Components, l.Options.Enable) {
		joined := v1alpha1.ComponentPatch{Name: name}
		for _, p := range l.Patches {
			if p.Name == name {
				joined.ExtraArgs = append(joined.ExtraArgs, p.ExtraArgs...)
				joined.ExtraEnvs = append(joined.ExtraEnvs, p.ExtraEnvs...)
				joined.ExtraVolumes = append(joined.ExtraVolumes, p.ExtraVolumes...)
			}
		}
		if len(joined.ExtraArgs)+len(joined.ExtraEnvs)+len(joined.ExtraVolumes) > 0 {
			l.Cluster.ComponentsPatches = append(l.Cluster.ComponentsPatches, joined)
		}
	}
	l.applyVolumes()
	return &patched{l}
}

// resolveVolume checks a volume's form, and makes its host path absolute.
func (l *Merged) resolveVolume(v *v1alpha1.Volume) (err error) {
	types := []string{"DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"}
	switch {
	case v.HostPath == "":
		return errors.New("give it a hostPath")
	case !path.IsAbs(v.MountPath) || path.Clean(v.MountPath) == "/":
		return fmt.Errorf("want a mountPath that starts with / and is not the root, found %q", v.MountPath)
	case v.PathType != "" && !slices.Contains(types, v.PathType):
		return config.CheckChoice("pathType", v.PathType, types)
	}
	v.MountPath = path.Clean(v.MountPath)
	v.HostPath, err = l.Absolute(v.HostPath)
	return err
}

// applyVolumes puts host paths into the arguments and variables of each component that has volumes.
func (l *selected) applyVolumes() {
	translateEnvs := func(mounts config.Mounts, envs []v1alpha1.Env) {
		for index := range envs {
			envs[index].Value = mounts.OnHost(envs[index].Value)
		}
	}
	for _, p := range l.Cluster.ComponentsPatches {
		mounts := config.MountsOf(&l.Cluster, p.Name)
		for _, arg := range p.ExtraArgs {
			if arg.Value != nil {
				*arg.Value = mounts.OnHost(*arg.Value)
			}
		}
		translateEnvs(mounts, p.ExtraEnvs)
	}
	// Unapplied compares these with what a cluster stores, so they get the same replacements.
	for _, p := range l.Patches {
		translateEnvs(config.MountsOf(&l.Cluster, p.Name), p.ExtraEnvs)
	}
	for index := range l.Cluster.Components {
		own := &l.Cluster.Components[index]
		mounts := config.MountsOf(&l.Cluster, own.Name)
		for at, arg := range own.Args {
			own.Args[at] = mounts.OnHost(arg)
		}
		translateEnvs(mounts, own.Envs)
		own.WorkDir = mounts.OnHost(own.WorkDir)
		l.UserComponents[index].Component = *own
	}
}
