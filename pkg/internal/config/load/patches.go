package load

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

// patch is what one entry of a file, or one flag, adds to a component.
type patch struct {
	v1alpha1.ComponentPatch
	origin string
}

// mergePatches merges a document's patches by name: a list that it gives replaces that of earlier documents.
func (l *loader) mergePatches(source string, patches []v1alpha1.ComponentPatch) {
	earlier := len(l.patches)
	for i, p := range patches {
		origin := fmt.Sprintf("%s: componentsPatches[%d]", source, i)
		for j := range p.ExtraVolumes {
			if err := l.resolveVolume(&p.ExtraVolumes[j]); err != nil {
				l.fail(fmt.Sprintf("%s.extraVolumes[%d]", origin, j), err)
			}
		}
		for j, env := range p.ExtraEnvs {
			if !isWord(env.Name) {
				l.fail(fmt.Sprintf("%s.extraEnvs[%d].name", origin, j), fmt.Errorf("want the name of a variable, found %q", env.Name))
			}
		}
		for j := range p.ExtraArgs {
			if err := l.resolveArg(p.Name, &p.ExtraArgs[j]); err != nil {
				l.fail(fmt.Sprintf("%s.extraArgs[%d]", origin, j), err)
			}
		}
		for j := range earlier {
			old := &l.patches[j]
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
		l.patches = append(l.patches, patch{p, origin})
	}
}

// checkPatchNames waits until all files are read, since a later one may add the component.
func (l *loader) checkPatchNames() {
	l.patches = slices.DeleteFunc(l.patches, func(p patch) bool {
		err := l.checkKnown(p.Name)
		if err != nil {
			l.warn(p.origin, "ignored: "+err.Error())
		}
		return err != nil
	})
}

// addExtraArg takes one value of --extra-args.
func (l *loader) addExtraArg(text string) {
	const origin = "flag --" + extraArgsFlag
	component, rest, _ := strings.Cut(text, "=")
	key, value, hasValue := strings.Cut(rest, "=")
	if component == "" || key == "" {
		l.fail(origin, fmt.Errorf("want component=key=value, or component=key for a bare flag, found %q", text))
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
		l.fail(origin, err)
		return
	}
	l.patches = append(l.patches, patch{v1alpha1.ComponentPatch{Name: component, ExtraArgs: []v1alpha1.ExtraArg{arg}}, origin})
}

// resolveArg drops the key's dashes, and makes a value that is a path absolute.
func (l *loader) resolveArg(component string, arg *v1alpha1.ExtraArg) error {
	key := strings.TrimLeft(arg.Key, "-")
	if !isWord(key) {
		return fmt.Errorf("want the name of a flag as the key, apart from its value, found %q", arg.Key)
	}
	if component == componentname.KubeApiserver || component == componentname.KubeControllerManager || component == componentname.KubeScheduler {
		// Upstream reads underscores in flag names as dashes.
		key = strings.ReplaceAll(key, "_", "-")
	}
	arg.Key = key
	if arg.Value == nil || !isPath(key, *arg.Value) {
		return nil
	}
	path, err := l.absolute(*arg.Value)
	arg.Value = &path
	return err
}

func isPath(key, value string) bool {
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
func (l *loader) resolvePatches() {
	l.patches = slices.DeleteFunc(l.patches, func(p patch) bool {
		return len(p.ExtraArgs)+len(p.ExtraEnvs)+len(p.ExtraVolumes) == 0 || !l.warnUnlessRunning(p.origin, p.Name)
	})
	l.Warnings = slices.Compact(l.Warnings)
	for _, name := range l.options.Components {
		joined := v1alpha1.ComponentPatch{Name: name}
		for _, p := range l.patches {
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
}
