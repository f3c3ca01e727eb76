package binaries

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/runimage"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// CheckRunSources returns an error for a source of --run-image from which no container could start. It unpacks
// the archives and the images that are sources. With renew, it looks the tags of cached images up again.
func (c Chooser) CheckRunSources(ctx context.Context, clusterDir string, renew bool) error {
	var problems []error
	var toUnpack []runimage.Rule
	for _, rule := range runimage.Rules(c.Options.RunImages) {
		needsUnpacking := rule.Source != ""
		if rule.HasPath() {
			var err error
			if needsUnpacking, err = runimage.CheckPath(ctx, rule.Source, clusterDir); err != nil {
				problems = append(problems, fmt.Errorf("--run-image %s: %w", rule.Pattern, err))
			}
		}
		if needsUnpacking {
			toUnpack = append(toUnpack, rule)
		}
	}
	if len(problems) > 0 || c.LookOnly {
		return errors.Join(problems...)
	}
	for _, rule := range toUnpack {
		if err := c.unpackRunSource(ctx, rule, renew); err != nil {
			return fmt.Errorf("--run-image %s: %w", rule.Pattern, err)
		}
	}
	return nil
}

func (c Chooser) unpackRunSource(ctx context.Context, rule runimage.Rule, renew bool) error {
	if rule.HasPath() {
		_, err := c.withProgress("Reading "+rule.Source, func(store imagestore.Store) (imagestore.Image, error) { return store.Load(ctx, rule.Source) })
		return err
	}
	reference, err := imagestore.Parse(rule.Source)
	if err != nil {
		return err
	}
	if _, cached := c.store().Lookup(reference); cached && !renew {
		return nil
	}
	if _, err = c.fetchImage(ctx, reference, false); err != nil && ctx.Err() == nil && !strings.Contains(rule.Source, ":") {
		return fmt.Errorf("no file is called %s, so it is taken for an %w", rule.Source, err)
	}
	return err
}

// runImages lists the images that --run-image names in full: sources, and patterns that have neither a source nor a *.
func (c Chooser) runImages() []string {
	var images []string
	for _, rule := range runimage.Rules(c.Options.RunImages) {
		if rule.Source == "" && !strings.Contains(rule.Pattern, "*") {
			images = append(images, rule.Pattern)
		} else if rule.Source != "" && !rule.HasPath() {
			images = append(images, rule.Source)
		}
	}
	return images
}

// FetchRunImages fills the cache with the images that --run-image names in full.
func (c Chooser) FetchRunImages(ctx context.Context) error {
	for _, image := range c.runImages() {
		reference, err := imagestore.Parse(image)
		if err == nil && !c.LookOnly {
			_, err = c.fetchImage(ctx, reference, false)
		}
		if err != nil {
			return fmt.Errorf("--run-image: %w", err)
		}
	}
	return nil
}
