package binaries

import (
	"maps"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// EmulationGap returns what a flag asks for that the linked release lacks when it emulates the minor, or nothing.
type EmulationGap func(minor int, flag, value string) string

// emulationGap is EmulationGap for all the arguments that the user gives a component.
func (c Chooser) emulationGap(component string, minor int) string {
	if c.EmulationGap == nil {
		return ""
	}
	args := []v1alpha1.ExtraArg{{Key: "feature-gates", Value: &c.Options.KubeFeatureGates}}
	if component == skew.KubeApiserver {
		args = append(args, v1alpha1.ExtraArg{Key: "runtime-config", Value: &c.Options.KubeRuntimeConfig})
	}
	for _, patch := range c.Patches {
		if patch.Name == component {
			args = append(args, patch.ExtraArgs...)
		}
	}
	// A repeated flag adds to the earlier one, unless it overrides that.
	values := map[string]string{}
	for _, arg := range args {
		if arg.Override {
			values[arg.Key] = ""
		}
		values[arg.Key] += ","
		if arg.Value != nil {
			values[arg.Key] += *arg.Value
		}
	}
	for _, flag := range slices.Sorted(maps.Keys(values)) {
		if gap := c.EmulationGap(minor, flag, values[flag]); gap != "" {
			return gap
		}
	}
	return ""
}
