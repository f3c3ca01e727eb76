package controlplane

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
)

// EmulationGap returns what a component's flag asks for that the linked release lacks when it
// emulates the minor, though a real release of that minor may have it. It is empty if there is nothing.
func EmulationGap(minor int, flag, value string) string {
	switch flag {
	case "feature-gates":
		return gateGap(utilversion.MajorMinor(1, uint(minor)), settings(value))
	case "runtime-config":
		return apiGap(settings(value))
	case "concurrent-service-syncs":
		// This is the only flag of 1.34's components that the linked release has removed.
		return "the flag --" + flag
	}
	return ""
}

// settings reads "a=true,b=false,c", where c is true.
func settings(text string) map[string]bool {
	read := map[string]bool{}
	for entry := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(entry, "=")
		if name = strings.TrimSpace(name); name != "" {
			on, err := strconv.ParseBool(strings.TrimSpace(value))
			read[strings.TrimPrefix(name, "kube:")] = on || err != nil
		}
	}
	return read
}

// gatesOnNewerAPIs has the gates whose linked code watches an API version that came
// later than the gate, with the first minor that serves that version.
func gatesOnNewerAPIs() map[featuregate.Feature]uint {
	return map[featuregate.Feature]uint{
		"MutatingAdmissionPolicy": 36,
		"PodCertificateRequest":   37,
		"DRADeviceTaintRules":     37,
		"GenericWorkload":         37,
		"StorageVersionMigrator":  37,
	}
}

func gateGap(emulated *utilversion.Version, asked map[string]bool) string {
	linked, dependencies := feature.DefaultMutableFeatureGate.GetAllVersioned(), feature.DefaultMutableFeatureGate.Dependencies()
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if _, known := linked[featuregate.Feature(name)]; !known {
			return "the feature gate " + name
		}
	}
	stageOf := func(gate featuregate.Feature) string {
		stage := featuregate.PreAlpha
		for _, spec := range linked[gate] {
			if spec.Version == nil || emulated.AtLeast(spec.Version) {
				stage = spec.PreRelease
			}
		}
		return string(stage)
	}
	// A gate that came after the minor is lacking in its real releases too.
	isLater := func(gate featuregate.Feature) bool { return stageOf(gate) == string(featuregate.PreAlpha) }
	all := map[string]bool{string(featuregate.Alpha): asked["AllAlpha"], string(featuregate.Beta): asked["AllBeta"]}
	for _, gate := range slices.Sorted(maps.Keys(linked)) {
		on, named := asked[string(gate)]
		if !named {
			on = all[stageOf(gate)]
		}
		if on && !isLater(gate) && (emulated.Minor() < gatesOnNewerAPIs()[gate] || slices.ContainsFunc(dependencies[gate], isLater)) {
			return fmt.Sprintf("what the feature gate %s needs", gate)
		}
	}
	return ""
}

// apiGap also counts each alpha version that is turned on. Upstream does not support those
// under emulation, as it changes and removes their kinds from one minor to the next.
func apiGap(asked map[string]bool) string {
	for _, key := range slices.Sorted(maps.Keys(asked)) {
		parts := strings.Split(key, "/")
		if len(parts) < 2 || !legacyscheme.Scheme.IsGroupRegistered(parts[0]) {
			continue
		}
		version := schema.GroupVersion{Group: parts[0], Version: parts[1]}
		if !legacyscheme.Scheme.IsVersionRegistered(version) || asked[key] && strings.Contains(version.Version, "alpha") {
			return "the API " + version.String()
		}
	}
	return ""
}
