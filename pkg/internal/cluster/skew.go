package cluster

import (
	"context"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/livecheck"
)

// Inventory reads the versions in the cluster.
func (t *Target) Inventory(ctx context.Context) (*livecheck.Inventory, error) {
	limited, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	inventory, err := livecheck.Gather(limited, t.Client, t.Cluster == nil)
	if err != nil {
		return nil, t.Explain(ctx, err)
	}
	if t.Cluster != nil {
		inventory.AddKnown(t.Cluster.Set())
	}
	return inventory, nil
}
