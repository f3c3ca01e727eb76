package populate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
)

// addKwokObjects plans the objects of kwok's kinds. Those of --enable-crds are created through the API:
// Stages before the manifests that they act on, the others after their namespaces. The rest are stored in
// a file before the launch.
func (c *populator) addKwokObjects(loaded *config.Loaded, steps *Steps) (afterNamespaces []step.Step, err error) {
	if err := c.checkController(loaded); err != nil {
		return nil, err
	}
	stored, created := loaded.SplitKwokObjects()
	if len(stored) > 0 {
		content, err := kwokkind.Marshal(stored)
		if err != nil {
			return nil, err
		}
		path := c.Dir.KwokObjects()
		steps.BeforeLaunch = append(steps.BeforeLaunch, step.Func(func() error { return workdir.WriteFile(path, content) }, step.WriteCommand(path, content)))
	}
	for _, object := range created {
		text, err := marshalAsApplied(object.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Source, err)
		}
		bundle, err := manifest.FromText(object.Source, []string{string(text)})
		if err != nil {
			return nil, err
		}
		creation := step.Step{
			Script: []string{step.Comment(fmt.Sprintf("Create %s %s", object.Kind, object.Object.GetName()))},
			Do: func(ctx context.Context, _ step.Progress) error {
				return c.apply(ctx, bundle, nil)
			},
		}
		switch {
		case object.Kind != kwokv1alpha1.StageKind:
			afterNamespaces = append(afterNamespaces, creation)
		case c.RunsUpstreamController():
			// Upstream's controller writes no status to wait for.
			steps.AfterLaunch = append(steps.AfterLaunch, creation)
		default:
			steps.AfterLaunch = append(steps.AfterLaunch, creation, step.Step{Do: func(ctx context.Context, _ step.Progress) error { return c.awaitStage(ctx, object) }})
		}
	}
	return afterNamespaces, nil
}

// marshalAsApplied adds kubectl's last-applied-configuration annotation. Without it, an object that the
// user applies over this one would keep the fields that it leaves out.
func marshalAsApplied(source kwokkind.Object) ([]byte, error) {
	object := source.DeepCopyObject().(kwokkind.Object)
	delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	plain, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{corev1.LastAppliedConfigAnnotation: string(plain)}))
	if fits := apivalidation.ValidateAnnotationsSize(object.GetAnnotations()) == nil; !fits {
		return plain, nil
	}
	return json.Marshal(object)
}

// checkController rejects what upstream's controller would ignore, and nodes that it would never make
// Ready.
func (c *populator) checkController(loaded *config.Loaded) error {
	if !c.RunsUpstreamController() {
		return nil
	}
	if origins := loaded.BeyondStages(); len(origins) > 0 {
		return fmt.Errorf("%s: nothing would act on that: %w", strings.Join(origins, ", "), c.RequireSimulator())
	}
	o := c.Config.Options
	mayHaveNodeStages := !slices.Contains(o.EnableCRDs, kwokv1alpha1.StageKind) || len(o.Apply) > 0 || o.FromSnapshot != "" ||
		slices.ContainsFunc(loaded.Stages, func(s *stage.Stage) bool { return s.Kind == stage.NodeKind })
	if o.Nodes > 0 && !mayHaveNodeStages {
		return fmt.Errorf("the --nodes would never be Ready: %s, and --enable-crds Stage leaves it none for nodes; add those of `kwokctl stage show fast` to --config", c.UpstreamControllerNote())
	}
	return nil
}
