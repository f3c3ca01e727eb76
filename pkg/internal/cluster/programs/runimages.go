package programs

import (
	"context"
	"fmt"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
)

// CheckRunImages returns an error if the containers that --run-image names could not run on this machine.
// A new cluster looks the tags of its source images up again.
func CheckRunImages(ctx context.Context, c *handle.Cluster, isNew bool) error {
	if len(c.Config.Options.RunImages) == 0 {
		return nil
	}
	if err := sandbox.Check(); err != nil {
		return fmt.Errorf("--run-image: %w", err)
	}
	return newChooser(c).CheckRunSources(ctx, string(c.Dir), isNew)
}
