package binaries

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

const (
	helmSite    = "https://get.helm.sh"
	helmVersion = "v4.2.0"
)

// helmReference is the Helm that the user named, else the one on the PATH, else a release to download.
func (c Chooser) helmReference() string {
	if c.Options.HelmBinary != "" {
		return c.Options.HelmBinary
	}
	if path, err := exec.LookPath("helm"); err == nil {
		return path
	}
	site, query, _ := strings.Cut(cmp.Or(c.Options.HelmBinaryPrefix, helmSite), "?")
	archive := fmt.Sprintf("%s/helm-%s-%s-%s.tar.gz", strings.TrimRight(site, "/"), helmVersion, runtime.GOOS, runtime.GOARCH)
	if query != "" {
		archive += "?" + query
	}
	return archive + "#helm"
}

// Helm finds or fetches Helm. With LookOnly, it returns the reference of one that is not on disk.
func (c Chooser) Helm(ctx context.Context) (string, error) {
	reference := c.helmReference()
	path, err := c.Locate(ctx, "helm", reference, false)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w\nA chart needs Helm: put it on the PATH, or name it with --helm-binary, or a mirror with KWOK_HELM_BINARY_PREFIX", err)
	}
	return cmp.Or(path, reference), err
}

// Manifests fetches an add-on's manifests, and returns their paths. With LookOnly, it returns none unless all are on disk.
func (c Chooser) Manifests(ctx context.Context, a config.AddOn) (paths []string, err error) {
	end := func(error) {}
	defer func() { end(err) }()
	announce := !c.Options.QuietPull
	for _, source := range a.Sources {
		path, cached := c.cache().Lookup(source)
		switch {
		case !isURL(source):
			path = source
		case cached && (c.LookOnly || strings.Contains(source, a.Release)):
			// Only a URL that names the release is taken to serve the same file for ever.
		case c.LookOnly:
			return nil, nil
		default:
			if announce {
				announce, end = false, c.Console.Step(fmt.Sprintf("Fetching the manifests of %s %s", a.Name, a.Release)).End
			}
			fetched, err := c.cache().Refresh(ctx, source)
			if err != nil {
				return nil, fmt.Errorf("%s: %w\nName other files or URLs with %s%s_MANIFESTS", a.Name, err, config.VariablePrefix, a.Variable)
			}
			path = fetched.Path
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// FetchAddOnImages fetches the add-ons' images, except those that a --run-image of the user's covers.
func (c Chooser) FetchAddOnImages(ctx context.Context) error {
	for _, a := range config.AddOns(c.Options) {
		if c.LookOnly || !slices.Contains(c.Options.RunImages, a.ControllerImage) {
			continue
		}
		reference, err := imagestore.Parse(a.ControllerImage)
		if err != nil {
			return fmt.Errorf("%s: %w", a.Name, err)
		}
		if _, cached := c.store().Lookup(reference); cached {
			continue
		}
		if _, err := c.fetchImage(ctx, reference, false); err != nil {
			return fmt.Errorf("%s: %w", a.Name, err)
		}
	}
	return nil
}

// FetchInstallers fills the cache with the add-ons' manifests, and with Helm if there is a chart.
func (c Chooser) FetchInstallers(ctx context.Context) error {
	for _, a := range config.AddOns(c.Options) {
		if _, err := c.Manifests(ctx, a); err != nil {
			return err
		}
	}
	if !c.hasChart() {
		return nil
	}
	_, err := c.Helm(ctx)
	return err
}

// installers lists what FetchInstallers fetches.
func (c Chooser) installers() []string {
	var sources []string
	for _, a := range config.AddOns(c.Options) {
		sources = append(sources, a.Sources...)
	}
	if c.hasChart() {
		sources = append(sources, c.helmReference())
	}
	return sources
}

func (c Chooser) hasChart() bool {
	return slices.ContainsFunc(c.Options.Apply, func(item string) bool {
		chart, _ := config.ParseChart(item) // Loading has reported any error.
		return chart != nil
	})
}
