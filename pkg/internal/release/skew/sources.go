package skew

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"
)

// options lists what a component may run, newest minor first and by source
// within a minor. The release that the API server runs, or nil, comes first
// within a source, and is known to exist.
func (s solver) options(component string, serverRelease *semver.Version) []Choice {
	if choice, ok := s.fixed(component); ok {
		if s.downgrades(choice) {
			return nil
		}
		return []Choice{choice}
	}
	serverRelease = known(component, serverRelease)
	var options []Choice
	for _, minor := range s.minors(component, serverRelease) {
		if asked := s.constraints[component].version; asked == nil || minorOf(asked) == minor {
			options = append(options, s.optionsIn(component, minor, serverRelease)...)
		}
	}
	return options
}

// minors lists the minors that may have a source, newest first.
func (s solver) minors(component string, serverRelease *semver.Version) []int {
	minors := slices.Collect(maps.Keys(s.catalog.product(component).newestPatch))
	running, _ := s.current.Get(component)
	others := []*semver.Version{serverRelease, s.constraints[component].version, running.Version}
	for _, program := range s.disk {
		if program.Component == component {
			others = append(others, program.Version)
		}
	}
	for _, version := range others {
		if known(component, version) != nil {
			minors = append(minors, minorOf(version))
		}
	}
	if s.needsNoSource(component) && (s.constraints[component].form == formRange || slices.Max(minors) > minorOf(s.catalog.kubernetes.linked)) {
		// Any minor will do, also those that the catalog lacks.
		for minor := range min(slices.Max(minors)+2, probeLimit) {
			minors = append(minors, minor)
		}
	}
	minors = slices.DeleteFunc(minors, func(minor int) bool { return minor < minMinorOf(component) })
	slices.SortFunc(minors, func(a, b int) int { return cmp.Compare(b, a) })
	return slices.Compact(minors)
}

// needsNoSource reports whether the component's version needs no source.
func (s solver) needsNoSource(component string) bool {
	return component == Kubelet || (component == KubeApiserver && s.assumed != nil)
}

func (s solver) optionsIn(component string, minor int, serverRelease *semver.Version) []Choice {
	product, constraint := s.catalog.product(component), s.constraints[component]
	running, runs := s.current.Get(component)
	var options []Choice
	add := func(source Source, version *semver.Version, location string) bool {
		choice := Choice{Name: component, Version: version, Source: source, Location: location}
		fits := known(component, version) != nil && choice.minor() == minor &&
			s.catalog.meets(choice, constraint) && !s.downgrades(choice)
		if fits {
			options = append(options, choice)
		}
		return fits
	}
	// addRelease adds the best published release that fits.
	addRelease := func(source Source, location string, preferred ...*semver.Version) {
		if constraint.form == formExact {
			add(source, constraint.version, location)
			return
		}
		if slices.ContainsFunc(preferred, func(version *semver.Version) bool { return add(source, version, location) }) {
			return
		}
		patch, listed := product.newestPatch[minor]
		if !listed && !s.needsNoSource(component) {
			return
		}
		// Only a range that names a patch can prefer one below the newest.
		for !add(source, newVersion(component, minor, patch), location) && constraint.namesPatch && patch > 0 {
			patch--
		}
	}

	if component == KubeApiserver && s.assumed != nil {
		addRelease(Named, s.assumed.Location, product.linked)
		return options
	}
	// Prefer what runs already to an equivalent from another source.
	if runs {
		add(running.Source, running.Version, running.Location)
	}
	if component == Kubelet {
		addRelease(Simulated, "", serverRelease, product.linked)
		return options
	}
	add(Linked, product.linked, "")
	for _, program := range s.onDisk(component, serverRelease) {
		add(Disk, program.Version, program.Location)
	}
	if s.emulation && s.catalog.emulates(component, minor) && s.gap(component, minor) == "" {
		add(Emulated, newVersion(component, minor, 0), "")
	}
	if !s.offline {
		addRelease(Download, "", serverRelease)
	}
	return options
}

// gap says why a minor that could be emulated is not. It is empty if it may be.
func (s solver) gap(component string, minor int) string {
	if !s.emulation || s.emulationGap == nil || !s.catalog.emulates(component, minor) {
		return ""
	}
	if lacking := s.emulationGap(component, minor); lacking != "" {
		return fmt.Sprintf("emulated %s lacks %s", minorName(component, minor), lacking)
	}
	return ""
}

// onDisk lists a component's programs: the preferred release, then the newest.
func (s solver) onDisk(component string, preferred *semver.Version) []Program {
	programs := slices.DeleteFunc(slices.Clone(s.disk), func(program Program) bool {
		return program.Component != component || program.Version == nil
	})
	slices.SortStableFunc(programs, func(a, b Program) int {
		return cmp.Or(trueFirst(equal(a.Version, preferred), equal(b.Version, preferred)), b.Version.Compare(a.Version))
	})
	return programs
}

// downgrades reports whether the choice is older than what runs. kubectl is no
// part of the cluster, and may move either way.
func (s solver) downgrades(choice Choice) bool {
	running, _ := s.current.Get(choice.Name)
	return choice.Name != Kubectl && choice.older(running)
}

// servers lists the API servers to try, in order of preference.
func (s solver) servers() []Choice {
	servers := s.options(KubeApiserver, nil)
	constraint, linked := s.constraints[KubeApiserver], minorOf(s.catalog.kubernetes.linked)
	switch {
	case constraint.form == formOldest:
		slices.SortStableFunc(servers, oldestFirst)
	case constraint.IsZero() || s.assumed != nil:
		// A newer release that happens to be on disk does not displace the linked one.
		slices.SortStableFunc(servers, func(a, b Choice) int { return cmp.Compare(max(a.minor(), linked), max(b.minor(), linked)) })
	}
	if constraint.IsZero() && s.assumed != nil {
		return servers[:min(len(servers), 1)]
	}
	return servers
}

// candidates lists a component's options beside an API server, in order of
// preference, whether the server admits them or not.
func (s solver) candidates(component string, server Choice) []Choice {
	release := server.release()
	if component == Kubelet {
		release = server.Version
	}
	options := s.options(component, release)
	switch {
	case s.constraints[component].form == formOldest:
		slices.SortStableFunc(options, oldestFirst)
	case !s.free(component):
	case component == Etcd:
		slices.SortStableFunc(options, func(a, b Choice) int { return trueFirst(a.Source == Linked, b.Source == Linked) })
	case component == Kubectl:
		options = slices.DeleteFunc(s.withoutCurrent().options(Kubectl, release), func(c Choice) bool { return c.Source == Download })
		slices.SortStableFunc(options, func(a, b Choice) int {
			return cmp.Or(trueFirst(a.Source == Linked, b.Source == Linked), trueFirst(a.minor() == server.minor(), b.minor() == server.minor()))
		})
	default:
		slices.SortStableFunc(options, func(a, b Choice) int {
			return cmp.Or(cmp.Compare(b.minor(), a.minor()), trueFirst(s.follows(a, server), s.follows(b, server)))
		})
	}
	return options
}

func (s solver) withoutCurrent() solver {
	s.current, s.pinned = nil, nil
	return s
}

// follows reports whether a choice matches the API server well enough to go
// before the order of sources. The server's own release is downloaded ahead of
// another of its minor only if the server is downloaded or was asked for exactly.
func (s solver) follows(choice, server Choice) bool {
	exact := server.Source == Download || (server.Source != Named && s.constraints[KubeApiserver].form == formExact)
	if running, _ := s.current.Get(choice.Name); choice.same(running) && !choice.older(server) && (choice.Source != Emulated || !exact) {
		return true
	}
	if server.Source == Emulated {
		return choice.Source == Emulated || choice.Source == Simulated
	}
	return equal(choice.release(), server.Version) && (choice.Source != Download || exact)
}

func oldestFirst(a, b Choice) int { return cmp.Compare(a.minor(), b.minor()) }

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
