package config

import (
	"reflect"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

// Unapplied returns the origins of the settings that the user gave and that an existing cluster does not have.
// Stored is the Cluster of an earlier Load, with its automatic ports filled in.
func (l *Loaded) Unapplied(stored v1alpha1.KwokctlConfiguration) []string {
	var origins []string
	for _, o := range options() {
		if origin := l.origins[o.field]; origin != "" && !l.holds(o, &stored.Options) {
			origins = append(origins, origin)
		}
	}
	for _, p := range l.patches {
		if !slices.ContainsFunc(stored.ComponentsPatches, p.isPartOf) && !slices.Contains(origins, p.origin) {
			origins = append(origins, p.origin)
		}
	}
	for _, own := range l.own {
		if !containsAll(stored.Components, []v1alpha1.Component{own.Component}) {
			origins = append(origins, own.origin)
		}
	}
	if !reflect.DeepEqual(l.Cluster.Status.Controller, stored.Status.Controller) {
		origins = append(origins, l.controllerOrigins...)
	}
	for _, object := range l.Objects {
		origins = append(origins, object.Source+": "+object.Kind+" "+object.Name)
	}
	for _, object := range l.KwokObjects {
		origins = append(origins, object.Source+": "+object.Kind+" "+object.Object.GetName())
	}
	return origins
}

// holds reports whether the stored options are as the user's value for one option asks.
func (l *Loaded) holds(o option, stored *v1alpha1.KwokctlOptions) bool {
	wanted, have := fieldsOf(&l.Cluster.Options), fieldsOf(stored)
	same := func(field string) bool { return reflect.DeepEqual(wanted[field].Interface(), have[field].Interface()) }
	differs := func(component string) bool {
		if component == componentname.MetricsServer {
			return !same("enableMetricsServer") || !same("simulateMetrics")
		}
		return slices.Contains(l.Cluster.Options.Components, component) != slices.Contains(stored.Components, component)
	}
	switch named := l.switched[o.field]; {
	case len(named) > 0:
		return !slices.ContainsFunc(named, differs)
	case o.field == "runtimes":
		return l.origins["runtime"] != "" || same("runtime")
	case o.field == "heartbeatFactor":
		// Only products are stored, so the factor shows in any time that was left at its default.
		defaulted := slices.DeleteFunc(heartbeatFields(), func(field string) bool { return l.origins[field] != "" })
		if grace := stored.KubeControllerManagerNodeMonitorGracePeriodMilliseconds; grace == monitorDefaults()[graceField] && slices.Contains(defaulted, graceField) {
			return same(graceField) // The cluster was created with no factor, and so has the lease of kwok's factor alone.
		}
		return len(defaulted) == 0 || slices.ContainsFunc(defaulted, same)
	case o.isPort && wanted[o.field].IsZero():
		return true
	}
	return same(o.field)
}

func (p patch) isPartOf(stored v1alpha1.ComponentPatch) bool {
	return p.Name == stored.Name && containsAll(stored.ExtraArgs, p.ExtraArgs) && containsAll(stored.ExtraEnvs, p.ExtraEnvs) &&
		containsAll(stored.ExtraVolumes, p.ExtraVolumes)
}

func containsAll[T any](have, wanted []T) bool {
	for _, w := range wanted {
		if !slices.ContainsFunc(have, func(h T) bool { return reflect.DeepEqual(h, w) }) {
			return false
		}
	}
	return true
}
