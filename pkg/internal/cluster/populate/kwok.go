package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
)

// kwokSteps return what stores the objects of kwok's kinds before the launch, and what creates those
// of --enable-crds after it: Stages before the manifests that they act on, the rest after their namespaces.
func (c *Cluster) kwokSteps(loaded *config.Loaded) (store, stages, create []step, err error) {
	if err := c.checkController(loaded); err != nil {
		return nil, nil, nil, err
	}
	kept, created := loaded.PartKwokObjects()
	c.keptObjects = kept
	if len(kept) > 0 {
		content, err := kwokkind.Marshal(kept)
		if err != nil {
			return nil, nil, nil, err
		}
		path := c.Dir.KwokObjects()
		store = append(store, quick(func() error { return workdir.WriteFile(path, content) }, writeLine(path, content)))
	}
	for _, object := range created {
		text, err := marshalAsApplied(object.Object)
		if err != nil {
			return nil, nil, nil, fmt.Errorf("%s: %w", object.Source, err)
		}
		bundle, err := manifest.FromText(object.Source, []string{string(text)})
		if err != nil {
			return nil, nil, nil, err
		}
		creation := step{
			script: []string{remark(fmt.Sprintf("Create %s %s", object.Kind, object.Object.GetName()))},
			do: func(ctx context.Context, _ func(int, int)) error {
				connection, err := c.Connection()
				if err != nil {
					return err
				}
				return bundle.Apply(ctx, connection, nil)
			},
		}
		switch {
		case object.Kind != kwokv1alpha1.StageKind:
			create = append(create, creation)
		case c.playsOnlyStages():
			// kwok's own program writes no status to wait for.
			stages = append(stages, creation)
		default:
			stages = append(stages, creation, step{do: func(ctx context.Context, _ func(int, int)) error { return c.awaitStage(ctx, object) }})
		}
	}
	return store, stages, create, nil
}

// marshalAsApplied adds the record that kubectl apply keeps. Without it, an
// object that the user applies over this one would inherit the fields it leaves out.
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
