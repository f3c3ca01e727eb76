// Package skew picks the version and the source of each component by
// Kubernetes' version skew policy, checks sets of versions, and finds the path
// of an upgrade. It is pure: callers say what is named and what is on disk.
package skew

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// The components of a Set.
const (
	Etcd                  = componentname.Etcd
	KubeApiserver         = componentname.KubeApiserver
	KubeControllerManager = componentname.KubeControllerManager
	KubeScheduler         = componentname.KubeScheduler
	Kubelet               = "kubelet"
	Kubectl               = "kubectl"
)

// Components that only live clusters have. Judge knows their rules.
const (
	KubeProxy              = "kube-proxy"
	CloudControllerManager = "cloud-controller-manager"
)

// Components lists the components of a Set, in its order.
func Components() []string {
	return []string{Etcd, KubeApiserver, KubeControllerManager, KubeScheduler, Kubelet, Kubectl}
}

func controllers() []string { return []string{KubeControllerManager, KubeScheduler} }

func isController(component string) bool { return slices.Contains(controllers(), component) }

// Source says where a component's program comes from.
type Source string

// The sources, in the order in which they are tried within one minor.
const (
	Named    Source = "named"
	Linked   Source = "linked"
	Disk     Source = "disk"
	Emulated Source = "emulated"
	Download Source = "download"
	// Simulated is the kubelet's source: it is only a version that nodes report.
	Simulated Source = "simulated"
)

// Program is a component's executable.
type Program struct {
	Component string
	// Version is nil if it is unknown.
	Version *semver.Version
	// Location is a path or URL, which this package only passes on.
	Location string
}

// Choice is what one component runs.
type Choice struct {
	Name string
	// Version is nil only for a named program of unknown version; a named API
	// server has an assumed one instead. An emulated one is MAJOR.MINOR.0.
	Version *semver.Version
	Source  Source
	// Location is set for Named and Disk.
	Location string
	// Reason tells users why this version and this source.
	Reason string
}

// Label gives the version for a message: "v1.33.4" or "v1.35 (emulated)".
func (c Choice) Label() string {
	switch {
	case c.Version == nil:
		return "unknown version"
	case c.Source == Emulated:
		return fmt.Sprintf("v%d.%d (emulated)", c.Version.Major(), c.Version.Minor())
	}
	return "v" + c.Version.String()
}

func (c Choice) minor() int { return minorOf(c.Version) }

// release is the real release behind the choice, or nil.
func (c Choice) release() *semver.Version {
	if c.Source == Emulated {
		return nil
	}
	return c.Version
}

// same reports whether both choices run the same thing.
func (c Choice) same(other Choice) bool {
	return c.Source == other.Source && c.Location == other.Location &&
		(c.Version == other.Version || equal(c.Version, other.Version))
}

// older reports whether moving from other to c would be a downgrade. An
// emulated minor is as old as every release of that minor.
func (c Choice) older(other Choice) bool {
	switch {
	case c.Version == nil || other.Version == nil:
		return false
	case c.Source == Emulated || other.Source == Emulated:
		return c.minor() < other.minor()
	}
	return c.Version.LessThan(other.Version)
}

// Set is a cluster's components, in the order of Components.
type Set []Choice

// Get returns the choice for a component.
func (s Set) Get(name string) (Choice, bool) {
	for _, choice := range s {
		if choice.Name == name {
			return choice, true
		}
	}
	return Choice{}, false
}

// with returns a copy in which choice replaces the one of its name.
func (s Set) with(choice Choice) Set {
	changed := slices.Clone(s)
	for i := range changed {
		if changed[i].Name == choice.Name {
			changed[i] = choice
		}
	}
	return changed
}

func minorOf(version *semver.Version) int { return int(version.Minor()) }

func equal(a, b *semver.Version) bool { return a != nil && b != nil && a.Equal(b) }

func abs(n int) int { return max(n, -n) }
