package populate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

// warningStep prints the warnings that find returns. An error from find does not fail the command.
func warningStep(c *handle.Cluster, find func(context.Context, *rest.Config) ([]string, error)) step.Step {
	return step.Step{Do: func(ctx context.Context, _ step.Progress) error {
		connection, err := c.Connection()
		if err != nil {
			return err
		}
		warnings, err := find(ctx, connection)
		if err != nil {
			c.Console.Debug("Could not look for objects that have no effect: " + err.Error())
		}
		c.Warn(warnings...)
		return nil
	}}
}

// waitingStagesStep warns of stages whose kind is misspelt or not installed yet.
func waitingStagesStep(c *handle.Cluster, loaded *config.Loaded) step.Step {
	return warningStep(c, func(ctx context.Context, connection *rest.Config) ([]string, error) {
		if !slices.ContainsFunc(loaded.Stages, func(s *stage.Stage) bool { return s.Kind != stage.PodKind && s.Kind != stage.NodeKind }) {
			return nil, nil
		}
		client, err := discovery.NewDiscoveryClientForConfig(connection)
		if err != nil {
			return nil, err
		}
		catalog, err := resources.Discover(ctx, client)
		if err != nil {
			return nil, err
		}
		var watchable []schema.GroupVersionKind
		for _, resource := range catalog.Resources {
			if resource.Supports("watch") {
				watchable = append(watchable, resource.GVK())
			}
		}
		return loaded.WaitingStages(watchable), nil
	})
}

// nothingRunsStep warns if there are workloads and --run-image matches none, as after a pattern without its tag.
func (c *populator) nothingRunsStep() step.Step {
	const maxShown = 5
	return warningStep(c.Cluster, func(ctx context.Context, _ *rest.Config) ([]string, error) {
		cluster, err := c.serving()
		if err != nil {
			return nil, err
		}
		images, err := cluster.SimulatedImages(ctx)
		if len(images) == 0 {
			return nil, err
		}
		if len(images) > maxShown {
			images = append(images[:maxShown], "...")
		}
		return []string{"nothing runs yet, as --run-image matches none of the cluster's images (" + ui.Printable(strings.Join(images, ", ")) +
			"); a pattern must match a whole image, with its registry and tag"}, nil
	})
}

// UnreadObjectsStep warns of objects of kwok's kinds, from a snapshot or --apply, that have no effect
// because their kind is not in --enable-crds.
func UnreadObjectsStep(c *handle.Cluster) step.Step {
	return warningStep(c, func(ctx context.Context, connection *rest.Config) (warnings []string, err error) {
		client, err := metadata.NewForConfig(connection)
		if err != nil {
			return nil, err
		}
		for _, kind := range kwokkind.All() {
			if slices.Contains(c.Config.Options.EnableCRDs, kind.Name) {
				continue
			}
			resource := schema.FromAPIVersionAndKind(kwokv1alpha1.APIVersion, kind.Name).GroupVersion().WithResource(kind.Plural)
			switch list, err := client.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1}); {
			case apierrors.IsNotFound(err):
			case err != nil:
				return warnings, err
			case len(list.Items) > 0:
				warnings = append(warnings, fmt.Sprintf("the cluster's %s objects have no effect; if you trust them, create it with --enable-crds %[1]s", kind.Name))
			}
		}
		return warnings, nil
	})
}

// WarnOfConfig warns of stages that may surprise the user, and of KwokctlResources, which a cluster does
// not keep.
func WarnOfConfig(c *handle.Cluster, loaded *config.Loaded) {
	if advice := loaded.StageAdvice(); advice != "" {
		c.Console.Warn(advice)
	}
	for _, resource := range loaded.Resources {
		if !strings.HasPrefix(resource.Source, c.Manager.WorkDir.ConfigFile()) {
			c.Console.Warn(fmt.Sprintf("%s: KwokctlResource %s is read only by `kwokctl scale`; give that this --config too", resource.Source, resource.Name))
		}
	}
}
