package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// volumeSteps check the host paths of the components' volumes, and create those of an OrCreate pathType.
func volumeSteps(c *handle.Cluster, inputs []plan.File) ([]step.Step, error) {
	var (
		steps    []step.Step
		problems []error
	)
	for _, component := range c.Config.Options.Components {
		for _, volume := range config.MountsOf(c.Config, component) {
			create, err := hostPathSteps(volume)
			if err != nil {
				problems = append(problems, fmt.Errorf("the volume of %s at %s: %w", component, volume.MountPath, err))
			} else if volume.HostPath != volume.MountPath && !usesVolume(c, component, volume, inputs) {
				c.Console.Warn(fmt.Sprintf("no argument or variable of %s names %s, so that volume has no effect: nothing is mounted, and a path that is built into the program means the host's",
					component, volume.MountPath))
			}
			steps = append(steps, create...)
		}
	}
	return steps, errors.Join(problems...)
}

func hostPathSteps(volume v1alpha1.Volume) ([]step.Step, error) {
	path := volume.HostPath
	kind, creates := strings.CutSuffix(volume.PathType, "OrCreate")
	modes := map[string]fs.FileMode{"Directory": fs.ModeDir, "Socket": fs.ModeSocket, "CharDevice": fs.ModeDevice | fs.ModeCharDevice, "BlockDevice": fs.ModeDevice}
	switch info, err := os.Stat(path); {
	case err == nil && kind != "" && info.Mode().Type() != modes[kind]:
		return nil, fmt.Errorf("%s is not of the pathType %s; correct one of the two", path, kind)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case !creates:
		return nil, fmt.Errorf("%s does not exist; create it, or give the pathType DirectoryOrCreate or FileOrCreate", path)
	case kind == "Directory":
		return []step.Step{step.Func(func() error { return os.MkdirAll(path, 0o755) }, ui.Command("mkdir", "-p", path))}, nil
	}
	return []step.Step{step.Func(func() error {
		return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
	}, ui.Command("mkdir", "-p", filepath.Dir(path)), ui.Command("touch", path))}, nil
}

// usesVolume reports whether a volume is mounted, or is named in its component's arguments, variables or
// configuration.
func usesVolume(c *handle.Cluster, component string, volume v1alpha1.Volume, inputs []plan.File) bool {
	planned, err := plan.New(c.Config, c.Dir, plan.Ports{})
	if err != nil {
		return true // The launch reports it.
	}
	if c.InContainer() && slices.ContainsFunc(container.Volumes(planned, container.Mounts(c.Dir, c.Config, planned)), func(mounted container.Volume) bool {
		return mounted.At == volume.MountPath
	}) {
		return true
	}
	described, _ := planned.Component(component)
	process, err := described.Process()
	if err != nil {
		return described.Image != "" && imagestore.DirOf(described.Path) == "" // A dry run has not seen the image.
	}
	values := slices.Concat(process.Args, process.Env, []string{process.Dir})
	// The plan replaces some of these arguments by its own files, so check the originals too.
	for _, patch := range c.Config.ComponentsPatches {
		for _, arg := range patch.ExtraArgs {
			if patch.Name == component && arg.Value != nil {
				values = append(values, *arg.Value)
			}
		}
	}
	if component == componentname.KubeApiserver {
		values = append(values, c.Config.Status.EgressConfig)
	}
	for _, file := range inputs {
		if component == componentname.KubeScheduler && file.Path == c.Dir.SchedulerConfig() {
			values = append(values, plan.SchedulerConfig(c.Config), string(file.Content))
		}
	}
	return slices.ContainsFunc(values, func(text string) bool { return strings.Contains(text, volume.HostPath) })
}
