package binaries

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// Fetch downloads the releases that a set needs, and returns it with their paths.
func (c Chooser) Fetch(ctx context.Context, set skew.Set) (skew.Set, error) {
	return c.fetch(ctx, set, func(failed skew.Choice) string {
		sources := fmt.Sprintf("a mirror with %s, or a directory with --binary-dir", mirrorVariable(failed.Name))
		if offers := c.offline(ctx, failed.Name); offers != "" {
			return fmt.Sprintf("With no download you can have: %s.\nOr name %s", offers, sources)
		}
		return "Name " + sources
	})
}

func mirrorVariable(component string) string {
	if component == skew.Etcd {
		return "KWOK_ETCD_BINARY_PREFIX"
	}
	return "KWOK_KUBE_BINARY_PREFIX"
}

// fetch appends a hint to the error of a failed download.
func (c Chooser) fetch(ctx context.Context, set skew.Set, hint func(failed skew.Choice) string) (skew.Set, error) {
	set = slices.Clone(set)
	for index, choice := range set {
		if choice.Source != skew.Download {
			continue
		}
		if err := c.mirrors().CheckPublished(choice.Name, choice.Version, runtime.GOOS, runtime.GOARCH); err != nil {
			return nil, fmt.Errorf("%w\n%s", err, hint(choice))
		}
		if c.LookOnly {
			set[index].Location = c.Reference(choice)
			continue
		}
		// An upgrade's sets share most of their releases.
		if path, ok := c.cached(ctx, choice); ok {
			set[index].Location = path
			continue
		}
		fetched, err := c.download(choice.Name+" "+choice.Label(), c.Reference(choice), func(cache download.Cache) (download.Fetched, error) {
			return cache.FetchRelease(ctx, c.mirrors(), choice.Name, choice.Version)
		})
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w\n%s", err, hint(choice))
		}
		if err != nil {
			return nil, err
		}
		set[index].Location = fetched.Path
	}
	return set, nil
}

func (c Chooser) cached(ctx context.Context, choice skew.Choice) (string, bool) {
	releases, _ := c.cache().Releases(ctx) // A fetch reports what is wrong with the cache.
	for _, release := range releases {
		if release.Component == choice.Name && release.Version.Equal(choice.Version) {
			return release.Path, true
		}
	}
	return "", false
}

// download shows the progress of a fetch.
func (c Chooser) download(what, reference string, fetch func(download.Cache) (download.Fetched, error)) (fetched download.Fetched, err error) {
	cache := c.cache()
	if !c.Options.QuietPull {
		step := c.Console.Step("Fetching " + what)
		cache.Progress = func(_ string, done, total int64) { step.Bytes(done, total) }
		fetched, err = fetch(cache)
		step.End(err)
	} else {
		fetched, err = fetch(cache)
	}
	if err == nil && !fetched.Verified {
		c.Console.Warn(fmt.Sprintf("%s is not verified: no digest is published for %s", what, download.Redact(reference)))
	}
	return fetched, err
}

// offline lists the flags that avoid downloading a component, newest first.
func (c Chooser) offline(ctx context.Context, component string) string {
	flag, linked := "--component-version "+component+"=", semver.MustParse(version.Kubernetes)
	switch asked, _ := config.Constraints(c.Options); { // Request has already reported any error here or in onDisk.
	case component == skew.Etcd:
		linked = semver.MustParse(version.Etcd)
	case component == skew.KubeApiserver || asked[component].IsZero():
		flag, component = "--kube-version ", skew.KubeApiserver
	}
	disk, _ := c.onDisk(ctx)
	request := skew.Request{Catalog: Catalog(), Disk: disk, Emulation: true, EmulationGap: c.emulationGap, Offline: true, Disabled: c.disabled()}
	var offers []string
	for minor := linked.Minor(); ; minor-- {
		text := fmt.Sprintf("%d.%d", linked.Major(), minor)
		constraint, belowFloor := skew.ParseConstraintFor(component, text)
		if belowFloor != nil {
			return strings.Join(offers, ", ")
		}
		request.Constraints = map[string]skew.Constraint{component: constraint}
		solution, err := skew.Solve(request)
		if err != nil {
			continue
		}
		switch choice, _ := solution.Set.Get(component); {
		case choice.Source == skew.Emulated:
			offers = append(offers, flag+text+" (emulated, in the embedded runtime)")
		case choice.Source == skew.Linked && component != skew.Etcd && c.emulationGap(component, int(minor)) != "":
			// Do not offer the linked release if it lacks a requested feature gate or API.
		default:
			offers = append(offers, fmt.Sprintf("%s%s (%s)", flag, choice.Label(), choice.Source))
		}
	}
}
