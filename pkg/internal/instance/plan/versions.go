package plan

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// schedulerReadyzSince is the first minor whose scheduler serves /readyz.
const schedulerReadyzSince = 31

// argumentSince gives, for each of our arguments that some supported release
// lacks, the first minor that has it.
func argumentSince() map[string]uint64 {
	return map[string]uint64{
		"shutdown-watch-termination-grace-period": 27,
	}
}

// dropNewerArgs takes out the arguments that a component's release would refuse.
func (b builder) dropNewerArgs(component string, args defaults) {
	for key, minor := range argumentSince() {
		if !b.atLeast(component, minor) {
			delete(args, key)
		}
	}
}

// atLeast compares a component's minor version. It is false for an unknown version, which gets only the arguments that every release takes.
func (b builder) atLeast(component string, minor uint64) bool {
	release, err := semver.NewVersion(b.program(component).Version)
	return err == nil && release.Minor() >= minor
}

// program returns what was chosen for a component, or else the linked release.
func (b builder) program(component string) v1alpha1.Program {
	chosen := b.cluster.Status.Programs
	if index := slices.IndexFunc(chosen, func(p v1alpha1.Program) bool { return p.Name == component }); index >= 0 {
		return chosen[index]
	}
	linked := v1alpha1.Program{Name: component, Version: version.Kubernetes, Source: string(skew.Linked)}
	switch {
	case component == componentname.Etcd:
		linked.Version = version.Etcd
	case isOurs(component):
		linked.Version = version.Kwokctl()
	}
	return linked
}

// emulatedMinor is empty unless the linked release emulates an older one.
func (b builder) emulatedMinor(component string) string {
	program := b.program(component)
	release, err := semver.NewVersion(program.Version)
	if err != nil || program.Source != string(skew.Emulated) {
		return ""
	}
	return fmt.Sprintf("%d.%d", release.Major(), release.Minor())
}
