package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
)

// manifests reads what a new cluster is to be given: --apply, and then each own component's manifestContents.
func (c *Cluster) manifests() ([]*manifest.Bundle, error) {
	bundles, err := manifest.Read(c.Config.Options.Apply)
	if err != nil {
		return nil, fmt.Errorf("--apply: %w", err)
	}
	for _, bundle := range bundles {
		if len(bundle.Unread) > 0 {
			c.manager.Console.Warn(fmt.Sprintf("--apply does not read subdirectories, so the manifests in %s are left out: give each its own --apply",
				ui.Printable(strings.Join(bundle.Unread, ", "))))
		}
	}
	for _, own := range c.Config.Components {
		bundle, err := manifest.FromText("the manifestContents of component "+own.Name, own.ManifestContents)
		if err != nil {
			return nil, err
		}
		bundles = append(bundles, bundle)
	}
	return slices.DeleteFunc(bundles, func(bundle *manifest.Bundle) bool { return bundle.Len() == 0 }), nil
}

// firstLaunchSteps start a new cluster. The scheduler and the user's own
// components wait for the manifests, as they may need their CRDs.
func (c *Cluster) firstLaunchSteps(ctx context.Context, bundles []*manifest.Bundle, beforeManifests []step) ([]step, error) {
	if len(bundles) == 0 {
		steps, err := c.beginSteps(ctx, nil)
		return append(steps, beforeManifests...), err
	}
	held := []string{componentname.KubeScheduler}
	for _, own := range c.Config.Components {
		held = append(held, own.Name)
	}
	steps, err := c.beginSteps(ctx, held)
	steps = append(steps, beforeManifests...)
	for _, bundle := range bundles {
		title := "Applying " + ui.Count(bundle.Len(), "object")
		steps = append(steps, step{title: title, script: []string{remark(title)}, do: func(ctx context.Context, progress func(int, int)) error {
			connection, err := c.Connection()
			if err != nil {
				return err
			}
			bundle.AwaitAdmission, bundle.AwaitQuotas = plan.RunsAdmission(c.Config), plan.RunsQuotaController(c.Config)
			return bundle.Apply(ctx, connection, progress)
		}})
	}
	return append(steps, c.startAllStep("Starting the remaining components")), err
}
