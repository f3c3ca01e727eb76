package cluster

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// identifyController records the version and the kind of the program that the user named for kwok-controller, if any.
func (c *Cluster) identifyController(ctx context.Context) error {
	index := c.programIndex(componentname.KwokController)
	if index < 0 {
		return nil
	}
	program := &c.Config.Status.Programs[index]
	if _, err := os.Stat(program.Path); err != nil && c.manager.DryRun {
		return nil // It has yet to be downloaded.
	}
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
func (c *Cluster) recheckController(ctx context.Context) error {
	before := c.program(componentname.KwokController)
	if err := c.identifyController(ctx); err != nil || c.program(componentname.KwokController) == before {
		return err
	}
	if c.playsOnlyStages() && !before.StagesOnly {
		c.manager.Console.Warn(c.stagesOnlyReason() + ", so rules, fleets, faults and the built-in simulator's options have no effect any more")
	}
	return c.manager.run(ctx, c.saveStep())
}

func (c *Cluster) playsOnlyStages() bool { return c.program(componentname.KwokController).StagesOnly }

func (c *Cluster) stagesOnlyReason() string {
	return fmt.Sprintf("%s is %s, which only plays Stages", componentname.KwokController, c.program(componentname.KwokController).Path)
}

// requireOurSimulator fails if kwok's own program runs as kwok-controller.
func (c *Cluster) requireOurSimulator() error {
	if err := c.requireComponent(componentname.KwokController); err != nil || !c.playsOnlyStages() {
		return err
	}
	return fmt.Errorf("%s; create the cluster with the built-in simulator, or with kwokctl's own kwok", c.stagesOnlyReason())
}

// checkController refuses what kwok's own program would ignore, and nodes that it would never make Ready.
func (c *Cluster) checkController(loaded *config.Loaded) error {
	if !c.playsOnlyStages() {
		return nil
	}
	if origins := loaded.BeyondStages(); len(origins) > 0 {
		return fmt.Errorf("%s: nothing would act on that: %w", strings.Join(origins, ", "), c.requireOurSimulator())
	}
	o := c.Config.Options
	mayHaveNodeStages := !slices.Contains(o.EnableCRDs, kwokv1alpha1.StageKind) || len(o.Apply) > 0 || o.FromSnapshot != "" ||
		slices.ContainsFunc(loaded.Stages, func(s *stage.Stage) bool { return s.Kind == stage.NodeKind })
	if o.Nodes > 0 && !mayHaveNodeStages {
		return fmt.Errorf("the --nodes would never be Ready: %s, and --enable-crds Stage leaves it none for nodes; add those of `kwokctl stage show fast` to --config", c.stagesOnlyReason())
	}
	return nil
}
