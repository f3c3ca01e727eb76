package config

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

// ListArg returns the items of a component's list flag, as the user's arguments leave it.
func ListArg(cluster *v1alpha1.KwokctlConfiguration, component, key string) []string {
	var items []string
	for _, value := range ArgValues(cluster, component, key) {
		parsed, _ := csv.NewReader(strings.NewReader(value)).Read() // As pflag does. The component reports an error.
		items = append(items, parsed...)
	}
	return items
}

// ArgValues returns each value that the user gives to a component's flag. That of a bare flag is "true".
func ArgValues(cluster *v1alpha1.KwokctlConfiguration, component, key string) []string {
	var values []string
	for _, p := range cluster.ComponentsPatches {
		for _, arg := range p.ExtraArgs {
			if p.Name != component || arg.Key != key {
				continue
			}
			if arg.Override && len(values) > 0 {
				values = values[:len(values)-1]
			}
			if arg.Value == nil {
				values = append(values, "true")
			} else {
				values = append(values, *arg.Value)
			}
		}
	}
	return values
}

// LastArg returns the value that the user's arguments leave a component's flag with.
func LastArg(cluster *v1alpha1.KwokctlConfiguration, component, key string) (value string, given bool) {
	values := ArgValues(cluster, component, key)
	if len(values) == 0 {
		return "", false
	}
	return values[len(values)-1], true
}

// arg is LastArg with the argument's origin, which is empty if there is no such argument. It must follow resolvePatches.
func (l *loader) arg(component, key string) (value, origin string) {
	for _, p := range l.patches {
		if p.Name == component && slices.ContainsFunc(p.ExtraArgs, func(arg v1alpha1.ExtraArg) bool { return arg.Key == key }) {
			origin = p.origin + " (" + key + ")"
		}
	}
	value, _ = LastArg(&l.Cluster, component, key)
	return value, origin
}

// AllocatesNodeRanges reports whether the controller manager, and not the simulator, gives nodes their pod ranges.
func AllocatesNodeRanges(cluster *v1alpha1.KwokctlConfiguration) bool {
	text, _ := LastArg(cluster, componentname.KubeControllerManager, "allocate-node-cidrs")
	if allocates, _ := strconv.ParseBool(text); !allocates {
		return false
	}
	controllers := ListArg(cluster, componentname.KubeControllerManager, "controllers")
	for _, item := range controllers {
		// The first mention decides.
		if name, disabled := strings.CutPrefix(item, "-"); name == "node-ipam-controller" || name == "nodeipam" {
			return !disabled
		}
	}
	return len(controllers) == 0 || slices.Contains(controllers, "*")
}
