package skew

import (
	"fmt"

	"github.com/Masterminds/semver/v3"
)

// rule bounds a component's minor as KEP-4330 does: from below by the API
// server's minimum compatibility version, which is N-1 unless it was set or the
// server emulates the oldest minor it can, and from above by N.
type rule struct {
	belowCompatibility, aboveServer int
	// narrowBefore is the minor before which the component may lag one minor less.
	narrowBefore int
}

func policy() map[string]rule {
	controller := rule{}
	node := rule{belowCompatibility: 2, narrowBefore: 25}
	return map[string]rule{
		KubeControllerManager:  controller,
		KubeScheduler:          controller,
		CloudControllerManager: controller,
		Kubelet:                node,
		KubeProxy:              node,
		Kubectl:                {aboveServer: 1},
	}
}

// etcdRequirement is the lowest etcd from a Kubernetes minor on.
type etcdRequirement struct {
	since      int
	minVersion *semver.Version
}

// etcdRequirements follows kubeadm's MinExternalEtcdVersion, newest first.
// Before 1.29 it is the oldest etcd that kwokctl runs.
func etcdRequirements() []etcdRequirement {
	return []etcdRequirement{
		{35, newVersion(Etcd, 5, 24)},
		{34, newVersion(Etcd, 5, 21)},
		{31, newVersion(Etcd, 5, 11)},
		{29, newVersion(Etcd, 4, 13)},
		{minKubernetesMinor, newVersion(Etcd, minEtcdMinor, 0)},
	}
}

// Server is an API server as its /version describes it.
type Server struct {
	// Version is the binary's, or nil if it is unknown.
	Version *semver.Version
	// EmulationMinor and MinCompatibilityMinor are 0 if they are not reported.
	EmulationMinor, MinCompatibilityMinor int
}

// minor is N: the minor that the server counts as.
func (s Server) minor() int {
	if s.EmulationMinor > 0 {
		return s.EmulationMinor
	}
	return minorOf(s.Version)
}

func (s Server) compatibility() int {
	if s.MinCompatibilityMinor > 0 {
		return min(s.MinCompatibilityMinor, s.minor())
	}
	return min(max(s.minor()-1, minorOf(s.Version)-emulationDepth), s.minor())
}

func (s Server) label() string {
	if s.minor() != minorOf(s.Version) {
		return Choice{Version: newVersion(KubeApiserver, s.minor(), 0), Source: Emulated}.Label()
	}
	return Choice{Version: s.Version}.Label()
}

// ServerOf describes the API server that a choice runs.
func (c Catalog) ServerOf(apiserver Choice) Server {
	if apiserver.Source == Emulated && apiserver.Version != nil {
		return Server{Version: c.kubernetes.linked, EmulationMinor: apiserver.minor()}
	}
	return Server{Version: apiserver.Version}
}

// window returns the lowest and the highest minor that the rule allows.
func (r rule) window(server Server) (low, high int) {
	low = server.compatibility() - r.belowCompatibility
	if low < r.narrowBefore {
		low++
	}
	return max(low, 0), server.minor() + r.aboveServer
}

func (c Catalog) etcdFor(server Server) *semver.Version {
	for _, requirement := range c.minEtcd {
		if server.minor() >= requirement.since {
			return requirement.minVersion
		}
	}
	return nil
}

func (c Catalog) admits(server Server, component string, version *semver.Version) bool {
	if known(KubeApiserver, server.Version) == nil || known(component, version) == nil {
		return true
	}
	if component == Etcd {
		minVersion := c.etcdFor(server)
		return minVersion == nil || !version.LessThan(minVersion)
	}
	rule, ok := c.rules[component]
	low, high := rule.window(server)
	return !ok || (low <= minorOf(version) && minorOf(version) <= high)
}

// Allowed says in words which versions of a component the server admits:
// "1.32 to 1.33", "1.34 only", "3.5.11 or newer" or "any version".
func (c Catalog) Allowed(server Server, component string) string {
	const unbounded = "any version"
	if known(KubeApiserver, server.Version) == nil {
		return unbounded
	}
	if minVersion := c.etcdFor(server); component == Etcd && minVersion != nil {
		return minVersion.String() + " or newer"
	}
	rule, ok := c.rules[component]
	if !ok {
		return unbounded
	}
	low, high := rule.window(server)
	if low == high {
		return minorName(component, low) + " only"
	}
	return minorName(component, low) + " to " + minorName(component, high)
}

// Violation is a component that is out of policy.
type Violation struct {
	Component string
	// Message names the component, the API server and the rule.
	Message string
}

// Judge returns the violation, and true, if the server does not admit that
// version of a component. An unknown version on either side breaks nothing.
// The versions need not be in the catalog.
func (c Catalog) Judge(server Server, component string, version *semver.Version) (Violation, bool) {
	return c.judge(server, Choice{Name: component, Version: version})
}

func (c Catalog) judge(server Server, choice Choice) (Violation, bool) {
	if c.admits(server, choice.Name, choice.Version) {
		return Violation{}, false
	}
	problem, why := "too old", ""
	if choice.Name != Etcd {
		low, high := c.rules[choice.Name].window(server)
		switch {
		case choice.minor() > high:
			problem, why = "too new", "at most "+minors(high-server.minor())+" newer"
			if high == server.minor() {
				why = "never newer than the API server"
			}
		case low == server.minor():
			why = "nothing older than its minimum compatibility version"
		default:
			why = "at most " + minors(server.minor()-low) + " older"
		}
		why = " (" + why + ")"
	}
	return Violation{
		Component: choice.Name,
		Message: fmt.Sprintf("%s %s is %s for %s %s, which admits %s%s",
			choice.Name, choice.Label(), problem, KubeApiserver, server.label(), c.Allowed(server, choice.Name), why),
	}, true
}

func minors(count int) string {
	if count == 1 {
		return "1 minor"
	}
	return fmt.Sprintf("%d minors", count)
}

// Check returns every rule that the set breaks, kubectl's included.
func Check(catalog Catalog, set Set) []Violation {
	apiserver, _ := set.Get(KubeApiserver)
	var violations []Violation
	for _, choice := range set {
		if violation, broken := catalog.judge(catalog.ServerOf(apiserver), choice); broken {
			violations = append(violations, violation)
		}
	}
	return violations
}
