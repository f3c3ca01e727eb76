package binaries

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// SetOf reads the control plane's programs from a cluster's status.
func SetOf(stored []v1alpha1.Program) skew.Set {
	var set skew.Set
	for _, program := range stored {
		if slices.Contains(skew.Components(), program.Name) {
			parsed, _ := semver.NewVersion(program.Version) // An unknown version is nil.
			set = append(set, skew.Choice{Name: program.Name, Version: parsed, Source: skew.Source(program.Source), Location: program.Path})
		}
	}
	return set
}

// Store returns the stored programs with those of the set put in.
func Store(stored []v1alpha1.Program, set skew.Set) []v1alpha1.Program {
	stored = slices.Clone(stored)
	for _, choice := range set {
		program := v1alpha1.Program{Name: choice.Name, Source: string(choice.Source), Path: choice.Location}
		if choice.Version != nil {
			program.Version = "v" + choice.Version.String()
		}
		if index := slices.IndexFunc(stored, func(p v1alpha1.Program) bool { return p.Name == choice.Name }); index >= 0 {
			stored[index] = program
		} else {
			stored = append(stored, program)
		}
	}
	return stored
}

// Reread identifies a named program again, after downloading it again.
func (c Chooser) Reread(ctx context.Context, old skew.Choice) (skew.Choice, error) {
	program, err := c.named(ctx, old.Name, *config.Binaries(&c.Options)[old.Name], true)
	return reidentified(old, program), err
}

// Recheck returns a stored set with its named programs as they are today: they
// may have been rebuilt, or have gone from the cache.
func (c Chooser) Recheck(ctx context.Context, stored skew.Set) (skew.Set, error) {
	set := slices.Clone(stored)
	for index, choice := range set {
		if choice.Source != skew.Named {
			continue
		}
		reference := choice.Location
		if _, err := os.Stat(reference); err != nil {
			reference = *config.Binaries(&c.Options)[choice.Name]
		}
		program, err := c.named(ctx, choice.Name, reference, false)
		if err != nil {
			return nil, fmt.Errorf("%w; put it back, or name another program with `kwokctl upgrade cluster`", err)
		}
		set[index] = reidentified(choice, program)
	}
	return set, nil
}

func reidentified(old skew.Choice, program skew.Program) skew.Choice {
	choice := skew.Choice{Name: old.Name, Version: program.Version, Source: skew.Named, Location: program.Location}
	if choice.Version == nil && choice.Name == skew.KubeApiserver {
		choice.Version = old.Version // The other components were chosen by this assumption.
	}
	return choice
}

// Renew returns a stored set as this kwokctl can run it today. A cluster keeps
// its minor under a kwokctl that links another, by emulation or a download,
// and a release that has gone from the disk is looked for again.
func (c Chooser) Renew(ctx context.Context, stored skew.Set) (skew.Set, error) {
	set := slices.Clone(stored)
	for index, choice := range set {
		if choice.Source == skew.Linked && choice.Name == skew.Etcd {
			set[index].Version = semver.MustParse(version.Etcd)
		}
	}
	if !slices.ContainsFunc(set, func(choice skew.Choice) bool { return IsOfAnotherBuild(choice) || isGone(ctx, choice) }) {
		return set, nil
	}

	c.Options.BinaryDirs = DirsWithReleases(ctx, c.Options.BinaryDirs)
	disk, err := c.onDisk(ctx)
	if err != nil {
		return nil, err
	}
	request := skew.Request{Catalog: Catalog(), Disk: disk, Emulation: c.Options.Runtime != config.Binary, AllowSkew: true, Constraints: map[string]skew.Constraint{}}
	request.EmulationGap = c.emulationGap
	for _, component := range skew.Components() {
		choice, runs := set.Get(component)
		switch {
		case !runs:
			request.Disabled = append(request.Disabled, component)
		case choice.Source == skew.Named:
			request.Named = append(request.Named, skew.Program{Component: component, Version: choice.Version, Location: choice.Location})
		case choice.Source != skew.Linked || (component != skew.Etcd && component != skew.Kubectl):
			if request.Constraints[component], err = skew.ParseConstraintFor(component, keptVersion(choice)); err != nil {
				return nil, fmt.Errorf("this kwokctl cannot run the cluster's %s: %w", component, err)
			}
		}
	}
	solution, err := skew.Solve(request)
	if err != nil {
		return nil, fmt.Errorf("find the cluster's versions again: %w", err)
	}
	// The commands that get here take no flags for sources, but they read the cache.
	return c.fetch(ctx, solution.Set, func(failed skew.Choice) string {
		return fmt.Sprintf("The cluster needs that release. Put it back, or fetch it into %s with `kwokctl pull --component-version %s=%s`, which takes a mirror in %s",
			c.cache().Dir, failed.Name, failed.Label(), mirrorVariable(failed.Name))
	})
}

// DirsWithReleases drops the directories of --binary-dir that no longer hold a release.
func DirsWithReleases(ctx context.Context, dirs []string) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		_, err := download.Scan(ctx, []string{dir})
		return err != nil
	})
}

// keptVersion is the minor version of a linked or emulated component, and else the exact release.
// For a minor that is newer than the linked one, that release is the only one known to exist.
func keptVersion(choice skew.Choice) string {
	if (choice.Source == skew.Linked || choice.Source == skew.Emulated) && choice.Version.Minor() <= semver.MustParse(version.Kubernetes).Minor() {
		return fmt.Sprintf("%d.%d", choice.Version.Major(), choice.Version.Minor())
	}
	return "v" + choice.Version.String()
}

// IsOfAnotherBuild reports whether a stored choice was part of a kwokctl that links another release.
func IsOfAnotherBuild(choice skew.Choice) bool {
	switch choice.Source {
	case skew.Linked:
		return choice.Name != skew.Etcd && !semver.MustParse(version.Kubernetes).Equal(choice.Version)
	case skew.Emulated:
		return !canEmulate(choice)
	}
	return false
}

// isGone reports whether a release was removed from the disk, or replaced by another.
func isGone(ctx context.Context, choice skew.Choice) bool {
	if choice.Source != skew.Disk && choice.Source != skew.Download {
		return false
	}
	found, err := download.Identify(ctx, choice.Location, choice.Name)
	return err != nil || !choice.Version.Equal(found)
}

func canEmulate(choice skew.Choice) bool {
	minor, err := skew.ParseConstraint(keptVersion(choice))
	if err != nil {
		return false
	}
	solution, err := skew.Solve(skew.Request{
		Catalog: Catalog(), Emulation: true, Offline: true, Constraints: map[string]skew.Constraint{skew.KubeApiserver: minor},
	})
	server, _ := solution.Set.Get(skew.KubeApiserver)
	return err == nil && server.Source == skew.Emulated
}
