package inspect

import (
	"context"
	"errors"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/skewcheck"
)

// Inventory reads the versions in the cluster.
func Inventory(ctx context.Context, t *handle.Target) (*skewcheck.Inventory, error) {
	timeoutCtx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("the API server did not answer within 2m"))
	defer cancel()
	inventory, err := skewcheck.Gather(timeoutCtx, t.Client, t.Cluster == nil)
	if err != nil {
		return nil, t.Explain(ctx, err)
	}
	if t.Cluster != nil {
		inventory.AddKnown(t.Cluster.Set())
	}
	return inventory, nil
}
