package programs

import (
	"context"
	"fmt"
	"os"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// identifyController records the version of the program that the user named for kwok-controller, if any,
// and whether it is upstream's.
func identifyController(ctx context.Context, c *handle.Cluster) error {
	index := programIndex(c, componentname.KwokController)
	if index < 0 {
		return nil
	}
	program := &c.Config.Status.Programs[index]
	if _, err := os.Stat(program.Path); err != nil {
		// A dry run has not downloaded it. Otherwise identify reports the error.
		return c.Do(func() error { return identify(ctx, program) })
	}
	return identify(ctx, program)
}

func identify(ctx context.Context, program *v1alpha1.Program) error {
	loader, err := imagestore.Loader(program.Path)
	var found download.Controller
	if err == nil {
		found, err = download.IdentifyController(ctx, program.Path, loader...)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", componentname.KwokController, err)
	}
	program.Version, program.StagesOnly = found.Version, found.StagesOnly
	return nil
}

// recheckController is identifyController for a stored cluster, whose program may have been replaced.
func recheckController(ctx context.Context, c *handle.Cluster) error {
	before := c.Program(componentname.KwokController)
	if err := identifyController(ctx, c); err != nil || c.Program(componentname.KwokController) == before {
		return err
	}
	if c.RunsUpstreamController() && !before.StagesOnly {
		c.Console.Warn(c.UpstreamControllerNote() + ", so rules, fleets, faults and the built-in simulator's options have no effect any more")
	}
	return c.Run(ctx, c.SaveStep())
}
