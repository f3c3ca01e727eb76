// Package populate gives a new cluster its first objects: add-ons, charts, manifests, Stages and
// kwok's other kinds, rules, fleets and nodes.
package populate

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// Steps are grouped by when a create runs them, in this order.
type Steps struct {
	// BeforeLaunch steps store the objects of kwok's kinds that the simulator reads from a file instead of the API.
	BeforeLaunch []step.Step
	// AfterLaunch steps create Stages and then apply the manifests. They do not need the scheduler.
	AfterLaunch []step.Step
	// Objects steps create rules, fleets and nodes, once the scheduler runs.
	Objects []step.Step
	// Wait steps wait for the nodes, within --wait.
	Wait []step.Step
	// Late steps install what needs the nodes: add-ons, charts, and the manifests that follow a chart or may hold running pods.
	Late []step.Step
	// Warn steps warn of objects that have no effect.
	Warn []step.Step
}

type populator struct {
	*handle.Cluster
	// restoredDown are the nodes that were not Ready in the snapshot of --from-snapshot.
	restoredDown sets.Set[string]
	// lead is how far that snapshot has put a virtual clock ahead of real time.
	lead time.Duration
}

// Plan checks the objects of a configuration and returns the steps that create them. It changes nothing.
func Plan(ctx context.Context, cluster *handle.Cluster, loaded *config.Loaded, installs *Installs) (*Steps, error) {
	c := &populator{Cluster: cluster}
	steps := &Steps{Objects: c.restoredNodeSteps()}
	afterNamespaces, err := c.addKwokObjects(loaded, steps)
	if err != nil {
		return nil, err
	}
	for _, i := range installs.late {
		steps.Late = append(steps.Late, c.lateSteps(i)...)
	}
	if installs.AfterNodes() {
		steps.Late = append(steps.Late, afterNamespaces...)
	} else {
		steps.Objects = append(steps.Objects, afterNamespaces...)
	}
	for _, i := range installs.early {
		steps.AfterLaunch = append(steps.AfterLaunch, c.manifestStep(i.bundle))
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
	if c.Config.Options.FromSnapshot != "" || installs.BeforeScheduler() || installs.AfterNodes() {
		steps.Warn = append(steps.Warn, UnreadObjectsStep(cluster))
	}
	if len(c.Config.Options.RunImages) > 0 {
		steps.Warn = append(steps.Warn, c.nothingRunsStep())
	}
	return steps, nil
}
