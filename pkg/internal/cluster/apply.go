package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/manifest"
	"github.com/kwokctl/kwokctl/pkg/internal/ui"
)

// manifests reads what a new cluster is to be given: --apply, and then each own component's manifestContents.
func (c *Cluster) manifests() ([]*manifest.Bundle, error) {
	var bundles []*manifest.Bundle
	if paths := c.Config.Options.Apply; len(paths) > 0 {
		bundle, err := manifest.Read(paths)
		if err != nil {
			return nil, fmt.Errorf("--apply: %w", err)
		}
		bundles = append(bundles, bundle)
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
	held := []string{config.KubeScheduler}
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
			return bundle.Apply(ctx, connection, progress)
		}})
	}
	return append(steps, c.startAllStep("Starting the remaining components")), err
}
