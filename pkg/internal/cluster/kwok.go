package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/manifest"
	"github.com/kwokctl/kwokctl/pkg/internal/state"
)

// kwokSteps return what stores the objects of kwok's kinds before the launch,
// and what creates those of --enable-crds after it.
func (c *Cluster) kwokSteps(loaded *config.Loaded) (store, create []step, err error) {
	kept, created := loaded.PartKwokObjects()
	if len(kept) > 0 {
		content, err := kwokkind.Marshal(kept)
		if err != nil {
			return nil, nil, err
		}
		path := c.Dir.KwokObjects()
		store = append(store, quick(func() error { return state.WriteFile(path, content) }, writeLine(path, content)))
	}
	for _, object := range created {
		text, err := json.Marshal(object.Object)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", object.Source, err)
		}
		bundle, err := manifest.FromText(object.Source, []string{string(text)})
		if err != nil {
			return nil, nil, err
		}
		create = append(create, step{
			script: []string{remark(fmt.Sprintf("Create %s %s", object.Kind, object.Object.GetName()))},
			do: func(ctx context.Context, _ func(int, int)) error {
				connection, err := c.Connection()
				if err != nil {
					return err
				}
				return bundle.Apply(ctx, connection, nil)
			},
		})
	}
	return store, create, nil
}
