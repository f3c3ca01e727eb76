package daemon

import (
	"os"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/runimage"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// imageResolver returns a new resolver for the cluster's --run-image.
func (l *launcher) imageResolver() *runimage.Resolver {
	store := imagestore.Store{
		Cache:     download.Cache{Dir: l.plan.ImageCache},
		Engines:   imagestore.Engines(),
		Transport: runimage.Transport(os.Getenv),
		Warn:      func(text string) { l.logger.Warn(text) },
	}
	return runimage.NewResolver(l.plan.RunImages, runimage.Options{Store: store, Private: string(l.dir), Synthetic: l.plan.Forward.Synthetic})
}
