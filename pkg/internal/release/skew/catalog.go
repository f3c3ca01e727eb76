package skew

import (
	"fmt"

	"github.com/Masterminds/semver/v3"
)

const (
	kubernetesMajor = 1
	etcdMajor       = 3

	// The oldest minors that kwokctl runs.
	minKubernetesMinor = 25
	minEtcdMinor       = 4

	// emulationDepth is how many minors below its own a binary can emulate.
	emulationDepth = 3
)

// Catalog holds the releases that are known to exist, and the rules between
// them. Make one with NewCatalog.
type Catalog struct {
	kubernetes, etcd product
	rules            map[string]rule
	minEtcd          []etcdRequirement
}

// product is a series of releases.
type product struct {
	linked *semver.Version
	// newestPatch is keyed by minor. Every lower patch exists too.
	newestPatch map[int]int
}

// NewCatalog returns the catalog of a binary that links the given releases.
// They are constants of the build, so it panics if one is not a version.
func NewCatalog(linkedKubernetes, linkedEtcd string) Catalog {
	return Catalog{
		kubernetes: newProduct(linkedKubernetes, map[int]int{
			// Below the minimum, for kubelets and kubectl only.
			23: 17, 24: 17,
			25: 16, 26: 15, 27: 16, 28: 15, 29: 15, 30: 14, 31: 14,
			32: 13, 33: 13, 34: 13, 35: 12, 36: 8, 37: 3,
		}),
		etcd:    newProduct(linkedEtcd, map[int]int{4: 45, 5: 37, 6: 18, 7: 5}),
		rules:   policy(),
		minEtcd: etcdRequirements(),
	}
}

func newProduct(linked string, newestPatch map[int]int) product {
	version := ParseReported(linked)
	if version == nil {
		panic(fmt.Sprintf("linked release %q is not a version", linked))
	}
	newestPatch[minorOf(version)] = max(newestPatch[minorOf(version)], int(version.Patch()))
	return product{linked: version, newestPatch: newestPatch}
}

func (c Catalog) product(component string) product {
	if component == Etcd {
		return c.etcd
	}
	return c.kubernetes
}

// emulates reports whether that minor is within the linked release's emulation range.
func (c Catalog) emulates(component string, minor int) bool {
	behind := minorOf(c.kubernetes.linked) - minor
	return (component == KubeApiserver || isController(component)) && behind >= 1 && behind <= emulationDepth
}

// Resolve returns the Kubernetes version that a constraint stands for when no
// source is needed, as when asking what an upgrade of a live cluster would
// break. A minor newer than the catalog gives its first release.
func (c Catalog) Resolve(constraint Constraint) (*semver.Version, error) {
	if err := constraint.validateFor(KubeApiserver); err != nil {
		return nil, err
	}
	s := solver{catalog: c, constraints: map[string]Constraint{KubeApiserver: constraint}, assumed: &Program{}}
	servers := s.servers()
	if len(servers) == 0 {
		return nil, fmt.Errorf("no known release matches %s; give a version such as v%s", constraint, c.kubernetes.linked)
	}
	return servers[0].Version, nil
}

func majorOf(component string) uint64 {
	if component == Etcd {
		return etcdMajor
	}
	return kubernetesMajor
}

// minMinorOf is the oldest minor that a component may be asked for.
func minMinorOf(component string) int {
	switch component {
	case Etcd:
		return minEtcdMinor
	case Kubelet:
		return 0 // Nothing runs, so only the skew rule limits it.
	case Kubectl:
		return minKubernetesMinor - 1
	}
	return minKubernetesMinor
}

func newVersion(component string, minor, patch int) *semver.Version {
	return semver.New(majorOf(component), uint64(minor), uint64(patch), "", "")
}

// minorName gives "1.33" or "3.5".
func minorName(component string, minor int) string {
	return fmt.Sprintf("%d.%d", majorOf(component), minor)
}

// known drops a version that cannot be the component's, such as the v0.35.1 of
// a scheduler with plugins.
func known(component string, version *semver.Version) *semver.Version {
	if version == nil || version.Major() != majorOf(component) {
		return nil
	}
	return version
}
