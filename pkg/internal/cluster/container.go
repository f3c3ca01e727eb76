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

// containerStep prepares the container engine. Its script shows the container that the daemon will run in.
func (c *locked) containerStep(planned *plan.Plan, placeholders container.Ports) (step.Step, error) {
	for _, component := range planned.Components {
		if component.Path != "" && runtime.GOOS != "linux" {
			return step.Step{}, fmt.Errorf("%s would run %s, a program for this system, which a Linux container cannot run: use the default runtime, or a version that is linked in", component.Name, component.Path)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return step.Step{}, err
	}
	binary := container.Binary{Path: self, Version: version.Kwokctl()}
	engine := container.Engine(c.Config.Options.Runtime)
	ctr, err := container.Plan(engine, c.Dir, binary)
	if err != nil {
		return step.Step{}, err
	}
	planned.Simulator.Kwok.Files = c.storedObjects
	spec, err := container.DaemonSpec(c.Dir, c.Config, planned, placeholders, daemonapi.Handover{})
	image := ui.Command(string(engine), "pull", ctr.Image)
	if ctr.IsBuilt() {
		image = step.Comment(fmt.Sprintf("Make an image of %s, and give it to `%s load`", binary.Path, engine))
	}
	return step.Step{
		Script: []string{image, ui.Command(ctr.Command(spec)...)},
		Do: func(ctx context.Context, _ step.Progress) error {
			return ctr.Prepare(ctx, binary, c.Config.Options.Network)
		},
	}, err
}

// withContainer calls act on the cluster's container, if it has one.
func withContainer(ctx context.Context, dir workdir.Dir, act func(container.Container, context.Context) error) error {
	ctr, err := container.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return act(ctr, ctx)
}

// removeImageStep removes the image that was built for the cluster's container, if any.
func removeImageStep(dir workdir.Dir) step.Step {
	remove := step.Step{Do: func(ctx context.Context, _ step.Progress) error {
		if err := withContainer(ctx, dir, container.Container.RemoveImage); err != nil {
			return fmt.Errorf("%w; or add --force to delete the cluster and leave its image", err)
		}
		return nil
	}}
	if ctr, err := container.Open(dir); err == nil && ctr.IsBuilt() {
		remove.Script = []string{ui.Command(string(ctr.Engine), "rmi", ctr.Image)}
	}
	return remove
}
