package populate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
)

// ReadManifests reads the manifests of --apply, and then the manifestContents of the user's own
// components.
func ReadManifests(c *handle.Cluster) ([]*manifest.Bundle, error) {
	bundles, err := manifest.Read(c.Config.Options.Apply)
	if err != nil {
		return nil, fmt.Errorf("--apply: %w", err)
	}
	for _, bundle := range bundles {
		if len(bundle.Unread) > 0 {
			c.Console.Warn(fmt.Sprintf("--apply does not read subdirectories, so the manifests in %s are left out: give each its own --apply",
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

func (c *populator) manifestStep(bundle *manifest.Bundle) step.Step {
	title := "Applying " + ui.Count(bundle.Len(), "object")
	return step.Step{Title: title, Script: []string{step.Comment(title)}, Do: func(ctx context.Context, progress step.Progress) error {
		bundle.AwaitAdmission, bundle.AwaitQuotas = plan.RunsAdmission(c.Config), plan.RunsQuotaController(c.Config)
		return c.apply(ctx, bundle, progress)
	}}
}

func (c *populator) apply(ctx context.Context, bundle *manifest.Bundle, progress step.Progress) error {
	connection, err := c.Connection()
	if err != nil {
		return err
	}
	return bundle.Apply(ctx, connection, progress)
}
