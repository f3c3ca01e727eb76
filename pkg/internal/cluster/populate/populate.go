// Package populate gives a new cluster its first objects: manifests, Stages and
// kwok's other kinds, rules, fleets and nodes.
package populate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
)

// Steps are grouped by when a create runs them, in this order.
type Steps struct {
	// BeforeLaunch steps store the objects of kwok's kinds that the simulator reads from a file instead of the API.
	BeforeLaunch []step.Step
	// AfterLaunch steps create Stages and then apply the manifests. They do not need the scheduler.
	AfterLaunch []step.Step
	// Objects steps create everything else, once all components run.
	Objects []step.Step
	// Wait steps wait for the nodes, within --wait.
	Wait []step.Step
	// Warn steps warn of objects that have no effect.
	Warn []step.Step
}

type populator struct {
	*handle.Cluster
	// restoredDown are the nodes that were not Ready in the snapshot of --from-snapshot.
	restoredDown sets.Set[string]
}

// Plan checks the objects of a configuration and returns the steps that create them. It changes nothing.
func Plan(ctx context.Context, cluster *handle.Cluster, loaded *config.Loaded, bundles []*manifest.Bundle) (*Steps, error) {
	c := &populator{Cluster: cluster}
	steps := &Steps{Objects: c.restoredNodeSteps()}
	if err := c.addKwokObjects(loaded, steps); err != nil {
		return nil, err
	}
	for _, bundle := range bundles {
		steps.AfterLaunch = append(steps.AfterLaunch, c.manifestStep(bundle))
	}
	nodes, err := c.nodeSteps(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := c.objectSteps(loaded.Objects)
	if err != nil {
		return nil, err
	}
	steps.Objects = slices.Concat(steps.Objects, objects, nodes, c.stagedNodeSteps(loaded))
	steps.Wait = append(c.nodeWaitSteps(), c.fleetSteps(loaded.Objects)...)
	steps.Warn = []step.Step{waitingStagesStep(cluster, loaded)}
	if c.Config.Options.FromSnapshot != "" || len(bundles) > 0 {
		steps.Warn = append(steps.Warn, UnreadObjectsStep(cluster))
	}
	return steps, nil
}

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
