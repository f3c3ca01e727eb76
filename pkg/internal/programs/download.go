package programs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/internal/artifact"
	"github.com/kwokctl/kwokctl/pkg/internal/skew"
	"github.com/kwokctl/kwokctl/pkg/internal/version"
)

// Fetch downloads the releases that a set needs, and returns it with their paths.
func (c Chooser) Fetch(ctx context.Context, set skew.Set) (skew.Set, error) {
	set = slices.Clone(set)
	for index, choice := range set {
		if choice.Source != skew.Download {
			continue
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
		fetched, err := c.download(choice.Name+" "+choice.Label(), c.Reference(choice), func(cache artifact.Cache) (artifact.Fetched, error) {
			return cache.FetchRelease(ctx, c.mirrors(), choice.Name, choice.Version)
		})
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w\nWith no download you can have: %s.\nOr name a mirror with KWOK_KUBE_BINARY_PREFIX, or a directory with --binary-dir", err, c.offline(ctx))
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
func (c Chooser) download(what, reference string, fetch func(artifact.Cache) (artifact.Fetched, error)) (fetched artifact.Fetched, err error) {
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
		c.Console.Warn(fmt.Sprintf("%s is not verified: no digest is published for %s", what, artifact.Redact(reference)))
	}
	return fetched, err
}

// offline lists the flags that give a cluster with no download, newest first.
func (c Chooser) offline(ctx context.Context) string {
	disk, _ := c.onDisk(ctx) // It has been read before, with any error reported then.
	request := skew.Request{Catalog: Catalog(), Disk: disk, Emulation: true, Offline: true}
	var offers []string
	for minor := semver.MustParse(version.Kubernetes).Minor(); ; minor-- {
		text := fmt.Sprintf("1.%d", minor)
		constraint, belowFloor := skew.ParseConstraintFor(skew.KubeApiserver, text)
		if belowFloor != nil {
			return strings.Join(offers, ", ")
		}
		request.Constraints = map[string]skew.Constraint{skew.KubeApiserver: constraint}
		solution, err := skew.Solve(request)
		if err != nil {
			continue
		}
		switch server, _ := solution.Set.Get(skew.KubeApiserver); server.Source {
		case skew.Emulated:
			offers = append(offers, "--kube-version "+text+" (emulated, in the embedded runtime)")
		default:
			offers = append(offers, fmt.Sprintf("--kube-version %s (%s)", server.Label(), server.Source))
		}
	}
}
