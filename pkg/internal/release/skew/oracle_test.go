package skew

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The oracle restates the policy in plain integers, and shares no code with the solver.

type build struct {
	minor, patch int
	source       Source
}

func buildOf(choice Choice) build {
	return build{int(choice.Version.Minor()), int(choice.Version.Patch()), choice.Source}
}

// scenario is a random request, in the solver's terms and in the oracle's.
type scenario struct {
	words              []string
	wants              map[string]func(build) bool
	named              map[string]build
	disk, exact        map[string][]build
	offline, emulation bool
	disabled           string
}

func (s scenario) String() string { return strings.Join(s.words, "; ") }

func randomScenario(random *rand.Rand, centre int) scenario {
	s := scenario{
		wants: map[string]func(build) bool{}, named: map[string]build{}, disk: map[string][]build{}, exact: map[string][]build{},
		offline: random.IntN(3) == 0, emulation: random.IntN(4) > 0,
	}
	say := func(format string, args ...any) { s.words = append(s.words, fmt.Sprintf(format, args...)) }
	if s.offline {
		say("offline")
	}
	if !s.emulation {
		say("binary")
	}
	if random.IntN(8) == 0 {
		s.disabled = KubeScheduler
		say("disable:sched")
	}
	for _, name := range Components() {
		major, draw := 1, func() (int, int) { return min(max(centre+random.IntN(5)-2, 25), 37), random.IntN(4) }
		if name == Etcd {
			major, draw = 3, func() (int, int) { return 4 + random.IntN(4), random.IntN(30) }
		}
		for range random.IntN(4) {
			if minor, patch := draw(); name != Kubelet {
				s.disk[name] = append(s.disk[name], build{minor, patch, Disk})
				say("disk:%s=%d.%d.%d", name, major, minor, patch)
			}
		}
		minor, patch := draw()
		switch kind := random.IntN(11); {
		case name == s.disabled:
		case kind == 0:
			say("%s=v%d.%d.%d", name, major, minor, patch)
			s.exact[name] = []build{{minor, patch, Download}}
			s.wants[name] = func(b build) bool { return b.minor == minor && b.patch == patch && b.source != Emulated }
		case kind == 1:
			say("%s=%d.%d", name, major, minor)
			s.wants[name] = func(b build) bool { return b.minor == minor }
		case kind == 2:
			say("%s=>=%d.%d <%d.%d", name, major, minor-1, major, minor+1)
			s.wants[name] = func(b build) bool { return b.minor == minor || b.minor == minor-1 }
		case kind == 3 && name != KubeApiserver:
			say("%s=%s", name, []string{"oldest", "newest"}[patch%2])
			s.wants[name] = func(build) bool { return true }
		case kind == 4 && name != Kubelet:
			say("named:%s=%d.%d.%d", name, major, minor, patch)
			s.named[name] = build{minor, patch, Named}
		}
	}
	return s
}

// builds lists everything that the component could run.
func (s scenario) builds(name string) []build {
	if named, ok := s.named[name]; ok {
		return []build{named}
	}
	all := append([]build{{37, 2, Linked}}, s.disk[name]...)
	published := slices.Clone(s.exact[name])
	newest := map[int]int{4: 45, 5: 37, 6: 18, 7: 5}
	if name == Etcd {
		all[0] = build{7, 5, Linked}
	} else {
		newest = map[int]int{25: 16, 26: 15, 27: 16, 28: 15, 29: 15, 30: 14, 31: 14, 32: 13, 33: 13, 34: 13, 35: 12, 36: 8, 37: 3}
	}
	if name == Kubelet || name == Kubectl {
		newest[24] = 17
	}
	if name == Kubelet {
		newest[23] = 17
	}
	for minor, last := range newest {
		for patch := range last + 1 {
			published = append(published, build{minor, patch, Download})
		}
	}
	switch {
	case name == Kubelet:
		all = nil
		for _, b := range published {
			all = append(all, build{b.minor, b.patch, Simulated})
		}
	case !s.offline:
		all = append(all, published...)
	}
	if s.emulation && strings.HasPrefix(name, "kube-") {
		all = append(all, build{34, 0, Emulated}, build{35, 0, Emulated}, build{36, 0, Emulated})
	}
	if want := s.wants[name]; want != nil {
		all = slices.DeleteFunc(all, func(b build) bool { return !want(b) })
	}
	return all
}

func inPolicy(server build, name string, b build) bool {
	lag, atFloor := server.minor-b.minor, server == build{34, 0, Emulated}
	switch name {
	case KubeControllerManager, KubeScheduler:
		return lag == 0 || (lag == 1 && !atFloor)
	case Kubelet:
		return (lag >= 0 && lag <= 2) || (lag == 3 && b.minor >= 25 && !atFloor)
	case Kubectl:
		return lag == 0 || lag == -1 || (lag == 1 && !atFloor)
	case Etcd:
		minVersion := map[int]int{29: 413, 30: 413, 31: 511, 32: 511, 33: 511, 34: 521, 35: 524, 36: 524, 37: 524}
		return b.minor*100+b.patch >= minVersion[server.minor]
	}
	return true
}

// bound reports whether a plan must hold the component to its rule.
func (s scenario) bound(name string) bool {
	return name != s.disabled && (name != Kubectl || s.wants[name] != nil)
}

// newestServer tries every API server with every build of each component, which
// is every set, as no rule ties two other components. It is 0 if none works.
func (s scenario) newestServer() int {
	builds := map[string][]build{}
	for _, name := range Components() {
		builds[name] = s.builds(name)
	}
	newest := 0
	for _, server := range builds[KubeApiserver] {
		works := true
		for name := range builds {
			works = works && (!s.bound(name) || slices.ContainsFunc(builds[name], func(b build) bool { return inPolicy(server, name, b) }))
		}
		if works {
			newest = max(newest, server.minor)
		}
	}
	return newest
}
