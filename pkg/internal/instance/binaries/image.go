package binaries

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// DisplayName is a program's source as users see it: an image by its name, and a URL without its secrets.
func DisplayName(source string) string {
	if image, is := strings.CutPrefix(source, imagestore.Scheme); is {
		return image
	}
	return download.Redact(source)
}

// engines lists the local engines to ask for an image, the cluster's own runtime first.
func (c Chooser) engines() []string {
	engines := imagestore.Engines()
	if index := slices.Index(engines, c.Options.Runtime); index > 0 {
		engines[0], engines[index] = engines[index], engines[0]
	}
	return engines
}

func (c Chooser) store() imagestore.Store {
	return imagestore.Store{Cache: c.cache(), Engines: c.engines(), Warn: c.Console.Warn}
}

func (c Chooser) fetchImage(ctx context.Context, reference imagestore.Reference, refresh bool) (imagestore.Image, error) {
	return c.withProgress("Fetching "+reference.Image, func(store imagestore.Store) (imagestore.Image, error) { return store.Fetch(ctx, reference, refresh) })
}

func (c Chooser) withProgress(title string, get func(imagestore.Store) (imagestore.Image, error)) (imagestore.Image, error) {
	store, end := c.store(), func(error) {}
	if !c.Options.QuietPull {
		step := c.Console.Step(title)
		store.Cache.Progress, end = func(_ string, done, total int64) { step.Bytes(done, total) }, step.End
	}
	image, err := get(store)
	end(err)
	return image, err
}

// fromImage returns a component's executable out of an image. It resolves the tag
// every time, since developers rebuild under the same tag.
func (c Chooser) fromImage(ctx context.Context, component, source string, refresh bool) (string, error) {
	reference, err := imagestore.Parse(source)
	if err != nil {
		return "", err
	}
	if c.LookOnly {
		var path string
		if image, cached := c.store().Lookup(reference); cached {
			path, _ = image.Program(reference, component) // The tag may have moved to a valid image since.
		}
		return path, nil
	}
	image, err := c.fetchImage(ctx, reference, refresh)
	if err != nil {
		return "", err
	}
	path, err := image.Program(reference, component)
	if err == nil {
		c.Console.Info(fmt.Sprintf("%s is %s of %s (%s, from %s)", component, image.Inside(path), reference.Image, image.ID(), image.From))
	}
	return path, err
}
