package config

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// Unapplied returns the origins of the settings that the user gave and that an existing cluster does not have.
// Stored is the Cluster of an earlier Load, with its automatic ports filled in.
func (l *Loaded) Unapplied(stored v1alpha1.KwokctlConfiguration) []string {
	var origins []string
	for _, o := range Options() {
		if origin := l.Origins[o.Field]; origin != "" && !l.holds(o, &stored.Options) {
			origins = append(origins, origin)
		}
	}
	for _, p := range l.Patches {
		if !slices.ContainsFunc(stored.ComponentsPatches, p.isPartOf) && !slices.Contains(origins, p.Origin) {
			origins = append(origins, p.Origin)
		}
	}
	for _, own := range l.UserComponents {
		if !containsAll(stored.Components, []v1alpha1.Component{own.Component}) {
			origins = append(origins, own.Origin)
		}
	}
	if !reflect.DeepEqual(l.Cluster.Status.Controller, stored.Status.Controller) {
		origins = append(origins, l.ControllerOrigins...)
	}
	for _, object := range l.Objects {
		origins = append(origins, object.Source+": "+object.Kind+" "+object.Name)
	}
	for _, object := range l.KwokObjects {
		origins = append(origins, object.Source+": "+object.Kind+" "+object.Object.GetName())
	}
	return origins
}

// holds reports whether the stored options already have the value that the user gave for one option.
func (l *Loaded) holds(o Option, stored *v1alpha1.KwokctlOptions) bool {
	wanted, have := FieldsOf(&l.Cluster.Options), FieldsOf(stored)
	same := func(field string) bool { return reflect.DeepEqual(wanted[field].Interface(), have[field].Interface()) }
	differs := func(component string) bool {
		if component == componentname.MetricsServer {
			return !same("enableMetricsServer") || !same("simulateMetrics")
		}
		return Runs(l.Cluster.Options, component) != Runs(*stored, component)
	}
	switch named := l.Switched[o.Field]; {
	case len(named) > 0:
		return !slices.ContainsFunc(named, differs)
	case o.Field == "runtimes":
		return l.Origins["runtime"] != "" || same("runtime")
	case o.Field == "heartbeatFactor":
		// Only the multiplied times are stored, so compare those that the user did not set.
		defaulted := slices.DeleteFunc(HeartbeatFields(), func(field string) bool { return l.Origins[field] != "" })
		if grace := stored.KubeControllerManagerNodeMonitorGracePeriodMilliseconds; grace == MonitorDefaults()[GraceField] && slices.Contains(defaulted, GraceField) {
			return same(GraceField) // The cluster was created with no factor, so only its lease has the default factor applied.
		}
		return len(defaulted) == 0 || slices.ContainsFunc(defaulted, same)
	case o.Field == "clock":
		return l.Cluster.Options.Clock == cmp.Or(stored.Clock, RealClock)
	case o.IsPort && wanted[o.Field].IsZero():
		return true
	}
	return same(o.Field)
}

func (p Patch) isPartOf(stored v1alpha1.ComponentPatch) bool {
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
