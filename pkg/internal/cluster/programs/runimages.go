package programs

import (
	"context"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
)

// CheckRunImages returns an error if the containers that --run-image names could not run on this machine.
// A new cluster looks the tags of its source images up again.
func CheckRunImages(ctx context.Context, c *handle.Cluster, isNew bool) error {
	if len(c.Config.Options.RunImages) == 0 {
		return nil
	}
	return newChooser(c).CheckRunSources(ctx, string(c.Dir), isNew)
}
