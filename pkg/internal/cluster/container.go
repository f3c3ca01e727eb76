package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// ownBinary is this very program.
func ownBinary() (container.Binary, error) {
	self, err := os.Executable()
	return container.Binary{Path: self, Version: version.Kwokctl()}, err
}

// containerStep gets the engine ready, and describes the container that the daemon will be given.
func (c *locked) containerStep(planned *plan.Plan, samples container.Ports) (step.Step, error) {
	for _, component := range planned.Components {
		if component.Path != "" && runtime.GOOS != "linux" {
			return step.Step{}, fmt.Errorf("%s would run %s, a program for this system, which a Linux container cannot run: use the default runtime, or a version that is linked in", component.Name, component.Path)
		}
	}
	binary, err := ownBinary()
	if err != nil {
		return step.Step{}, err
	}
	engine := container.Engine(c.Config.Options.Runtime)
	box, err := container.Plan(engine, c.Dir, binary)
	if err != nil {
		return step.Step{}, err
	}
	planned.Simulator.Kwok.Files = c.storedObjects
	spec, err := container.DaemonSpec(c.Dir, c.Config, planned, samples, daemonapi.Handover{})
	image := ui.Command(string(engine), "pull", box.Image)
	if box.IsBuilt() {
		image = step.Comment(fmt.Sprintf("Make an image of %s, and give it to `%s load`", binary.Path, engine))
	}
	return step.Step{
		Script: []string{image, ui.Command(box.Command(spec)...)},
		Do: func(ctx context.Context, _ step.Progress) error {
			return box.Prepare(ctx, binary, c.Config.Options.Network)
		},
	}, err
}

// withContainer acts on what a cluster has in an engine, if anything.
func withContainer(ctx context.Context, dir workdir.Dir, act func(container.Container, context.Context) error) error {
	box, err := container.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return act(box, ctx)
}

// removeImageStep does nothing for a cluster that has had no container.
func removeImageStep(dir workdir.Dir) step.Step {
	remove := step.Step{Do: func(ctx context.Context, _ step.Progress) error {
		if err := withContainer(ctx, dir, container.Container.RemoveImage); err != nil {
			return fmt.Errorf("%w; or add --force to delete the cluster and leave its image", err)
		}
		return nil
	}}
	if box, err := container.Open(dir); err == nil && box.IsBuilt() {
		remove.Script = []string{ui.Command(string(box.Engine), "rmi", box.Image)}
	}
	return remove
}
