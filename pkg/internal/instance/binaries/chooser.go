// Package binaries decides what each component of a cluster runs, and fetches
// it. It combines the user's options, the skew solver and what is on disk.
package binaries

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// Catalog holds the releases that this binary knows.
func Catalog() skew.Catalog { return skew.NewCatalog(version.Kubernetes, version.Etcd) }

// Chooser works on one cluster's options.
type Chooser struct {
	Options v1alpha1.KwokctlOptions
	// Patches hold the components' extra arguments.
	Patches []v1alpha1.ComponentPatch
	// EmulationGap may be nil.
	EmulationGap EmulationGap
	// DefaultCache is used unless the options name a cache.
	DefaultCache string
	Console      *ui.Console
	// LookOnly prevents downloads and writes to the cache. A named program
	// that has yet to be downloaded then has no version and no path.
	LookOnly bool
}

func (c Chooser) cache() download.Cache {
	return download.Cache{Dir: cmp.Or(c.Options.CacheDir, c.DefaultCache), OnRetry: func(cause error, delay time.Duration) {
		c.Console.Warn(fmt.Sprintf("%v; trying again in %s", cause, delay.Round(100*time.Millisecond)))
	}}
}

func (c Chooser) mirrors() download.Mirrors {
	return download.Mirrors{KubePrefix: c.Options.KubeBinaryPrefix, EtcdPrefix: c.Options.EtcdBinaryPrefix}
}

// Choose solves for the options, and passes the solver's warnings on to the user.
func (c Chooser) Choose(ctx context.Context) (skew.Set, error) {
	request, err := c.Request(ctx)
	if err != nil {
		return nil, err
	}
	solution, err := skew.Solve(request)
	if err != nil {
		return nil, err
	}
	for _, warning := range solution.Warnings {
		c.Console.Warn(warning)
	}
	for _, remark := range solution.Remarks {
		c.Console.Info("Note: " + remark)
	}
	if len(c.Options.BinaryDirs) > 0 && !slices.ContainsFunc(solution.Set, func(choice skew.Choice) bool { return choice.Source == skew.Disk }) {
		c.Console.Warn("nothing in --binary-dir was chosen: ask for one of its releases with --kube-version")
	}
	return solution.Set, nil
}

// Request gathers what the options ask for and what there is to choose from.
func (c Chooser) Request(ctx context.Context) (skew.Request, error) {
	request := skew.Request{Catalog: Catalog(), Emulation: c.Options.Runtime != config.Binary, AllowSkew: c.Options.AllowVersionSkew, Disabled: c.disabled()}
	request.EmulationGap = c.emulationGap
	for _, a := range config.AddOns(c.Options) {
		request.AddOns = append(request.AddOns, a.Supports(a.Release))
	}
	var err error
	if request.Constraints, err = config.Constraints(c.Options); err != nil {
		return request, err
	}
	binaries := config.Binaries(&c.Options)
	for _, component := range skew.Components() {
		if reference := binaries[component]; reference != nil && *reference != "" && !slices.Contains(request.Disabled, component) {
			program, err := c.named(ctx, component, *reference, false)
			if err != nil {
				return request, err
			}
			request.Named = append(request.Named, program)
		}
	}
	// The usual cluster runs the linked release, and need not look at the disk.
	if len(request.Constraints)+len(request.Named)+len(request.AddOns)+len(c.Options.BinaryDirs) > 0 {
		request.Disk, err = c.onDisk(ctx)
	}
	return request, err
}

func (c Chooser) disabled() []string {
	return slices.DeleteFunc([]string{skew.KubeControllerManager, skew.KubeScheduler}, func(controller string) bool {
		return slices.Contains(c.Options.Components, controller)
	})
}

func (c Chooser) onDisk(ctx context.Context) ([]skew.Program, error) {
	found, err := download.Scan(ctx, c.Options.BinaryDirs)
	if err != nil {
		return nil, fmt.Errorf("--binary-dir: %w", err)
	}
	cached, err := c.cache().Releases(ctx)
	var programs []skew.Program
	for _, release := range append(found, cached...) {
		programs = append(programs, skew.Program{Component: release.Component, Version: release.Version, Location: release.Path})
	}
	return programs, err
}

// named finds and identifies a program that the user named.
func (c Chooser) named(ctx context.Context, component, reference string, refresh bool) (skew.Program, error) {
	path, err := c.Locate(ctx, component, reference, refresh)
	program := skew.Program{Component: component, Location: cmp.Or(path, DisplayName(reference))}
	if err != nil || (path == "" && (isURL(reference) || imagestore.Is(reference))) {
		return program, err
	}
	if path == "" {
		// The member of a local archive affects the plan like any program, so unpack it to a temporary directory.
		tempDir, err := os.MkdirTemp("", "kwokctl-")
		if err != nil {
			return program, err
		}
		defer func() { _ = os.RemoveAll(tempDir) }()
		c.LookOnly, c.Options.CacheDir = false, tempDir
		if path, err = c.Locate(ctx, component, reference, false); err != nil {
			return program, err
		}
	}
	loader, err := imagestore.Loader(path)
	if err == nil && len(loader) > 0 && component == skew.Kubectl {
		// Other programs find it on their PATH, where no loader can go before it.
		err = fmt.Errorf("%s is dynamically linked; name a static one, as Kubernetes releases it", DisplayName(reference))
	}
	if err == nil {
		program.Version, err = download.Identify(ctx, path, component, loader...)
	}
	if err != nil {
		return program, fmt.Errorf("%s: %w", component, err)
	}
	return program, nil
}

// Locate returns the executable that a path, URL, ARCHIVE#member or image stands for.
// With refresh it ignores the cache and downloads again.
func (c Chooser) Locate(ctx context.Context, component, reference string, refresh bool) (string, error) {
	if imagestore.Is(reference) {
		path, err := c.fromImage(ctx, component, reference, refresh)
		if err != nil {
			return "", fmt.Errorf("%s: %w", component, err)
		}
		return path, nil
	}
	cache := c.cache()
	path, present := cache.Lookup(reference)
	remote := isURL(reference)
	if (present && !refresh) || (c.LookOnly && (remote || strings.Contains(reference, "#"))) {
		return path, nil
	}
	fetch := func(cache download.Cache) (download.Fetched, error) {
		if refresh {
			return cache.Refresh(ctx, reference)
		}
		return cache.Fetch(ctx, reference, false)
	}
	var (
		fetched download.Fetched
		err     error
	)
	if remote {
		fetched, err = c.download(component, reference, fetch)
	} else {
		fetched, err = fetch(cache)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", component, err)
	}
	return fetched.Path, nil
}

// Own finds and fetches the programs of the user's own components.
func (c Chooser) Own(ctx context.Context, components []v1alpha1.Component) ([]v1alpha1.Program, error) {
	var programs []v1alpha1.Program
	for _, own := range components {
		path, err := c.Locate(ctx, own.Name, own.Binary, false)
		if err != nil && own.Name == componentname.Prometheus && isURL(own.Binary) && !imagestore.Is(own.Binary) && ctx.Err() == nil {
			err = fmt.Errorf("%w\nName a program with --prometheus-binary, or a mirror with KWOK_PROMETHEUS_BINARY_PREFIX", err)
		}
		if err != nil {
			return nil, err
		}
		programs = append(programs, v1alpha1.Program{Name: own.Name, Version: own.Version, Source: string(skew.Named), Path: cmp.Or(path, DisplayName(own.Binary))})
	}
	return programs, nil
}

// Artifacts lists, sorted, the URL, path or image of each program that is not part of kwokctl.
// A kind, "binary" or "image", keeps only those.
func (c Chooser) Artifacts(set skew.Set, own []v1alpha1.Component, kind string) []string {
	sources := c.installers()
	for _, choice := range set {
		sources = append(sources, c.source(choice))
	}
	for _, component := range own {
		sources = append(sources, component.Binary)
	}
	for _, image := range c.runImages() {
		sources = append(sources, imagestore.Scheme+image)
	}
	references := []string{}
	for _, source := range sources {
		isImage := imagestore.Is(source)
		if isImage {
			source, _, _ = strings.Cut(source, "#") // Without the path inside it, an engine can pull it.
		}
		if source != "" && (kind == "" || (kind == "image") == isImage) {
			references = append(references, DisplayName(source))
		}
	}
	slices.Sort(references)
	return slices.Compact(references)
}

func isURL(reference string) bool {
	parsed, err := url.Parse(reference)
	return err == nil && parsed.Host != ""
}

// Reference is where a choice's program comes from. It is empty for one that is part of kwokctl.
func (c Chooser) Reference(choice skew.Choice) string { return DisplayName(c.source(choice)) }

func (c Chooser) source(choice skew.Choice) string {
	switch choice.Source {
	case skew.Download:
		return c.mirrors().Release(choice.Name, choice.Version, runtime.GOOS, runtime.GOARCH)
	case skew.Named:
		if reference := *config.Binaries(&c.Options)[choice.Name]; reference != "" {
			return reference
		}
	}
	return choice.Location
}
