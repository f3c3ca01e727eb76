package load

import (
	"errors"
	"maps"
	"net/netip"
	"reflect"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// controllerFields are the options of a KwokConfiguration that a cluster keeps and its simulator obeys.
// The others are adopted as the cluster's options, or describe a separate program with a listener of its own.
func controllerFields() []string {
	return []string{
		"manageAllNodes", "manageSingleNode", "manageNodesWithAnnotationSelector", "manageNodesWithLabelSelector",
		"disregardStatusWithAnnotationSelector", "disregardStatusWithLabelSelector", "enableDebuggingHandlers", "enableProfilingHandler",
	}
}

// childControllerFields are the further options that a cluster keeps when a program of the user's is its kwok-controller.
func childControllerFields() []string {
	return []string{
		"podPlayStageParallelism", "nodePlayStageParallelism", "nodeLeaseParallelism",
		"podsOnNodeSyncParallelism", "enablePodsOnNodeSyncListPager", "enablePodsOnNodeSyncStreamWatch",
	}
}

// namesController reports whether a program or an image is named for kwok-controller.
func (l *loader) namesController() bool {
	return l.options.KwokControllerBinary != "" || l.options.KwokControllerImage != ""
}

func kwokFieldsOf(o *v1alpha1.KwokOptions) map[string]reflect.Value {
	return yamldoc.Fields(reflect.ValueOf(o).Elem())
}

func (l *loader) readController(d yamldoc.Document) {
	read := l.mergeController(d)
	if read.Tracing.Endpoint != "" {
		l.refuse(d.Source+": tracing.endpoint", "the simulator sends no traces")
	} else if read.Tracing.SamplingRatePerMillion != 0 {
		l.ignore(d.Source, "tracing")
	}
}

// mergeController lays the options of one KwokConfiguration over those that were read before. It is empty if it is faulty.
func (l *loader) mergeController(d yamldoc.Document) (read v1alpha1.KwokConfiguration) {
	if !l.decode(d, &read) {
		return v1alpha1.KwokConfiguration{}
	}
	merged := kwokFieldsOf(&l.controller)
	for name, field := range kwokFieldsOf(&read.Options) {
		if d.Has("options", name) {
			merged[name].Set(field)
			l.controllerSources[name] = d.Source
		}
	}
	return read
}

// adoptController gives each option of the merged KwokConfiguration its effect on a cluster.
func (l *loader) adoptController() {
	given, kept := kwokFieldsOf(&l.controller), kwokFieldsOf(&l.Cluster.Status.Controller)
	for _, name := range slices.Sorted(maps.Keys(l.controllerSources)) {
		source := l.controllerSources[name]
		origin := source + ": options." + name
		switch pool, isPool := podPool(l.controller.CIDR); {
		case given[name].IsZero():
		case slices.Contains(controllerFields(), name), l.namesController() && slices.Contains(childControllerFields(), name):
			kept[name].Set(given[name])
			l.controllerOrigins = append(l.controllerOrigins, origin)
		case name == "enableCRDs" && l.origins["enableCRDs"] == "":
			l.options.EnableCRDs, l.origins["enableCRDs"] = l.controller.EnableCRDs, origin
		case name == "cidr" && isPool && l.origins["podCIDR"] == "":
			l.options.PodCIDR, l.origins["podCIDR"] = pool, origin
		default:
			l.ignore(source, name)
		}
	}
}

// podPool turns kwok's cidr into a pool of pod ranges. kwok counts on past the end
// of its range, so a small one, such as its default, says nothing of the room that is needed.
// What does not parse is passed on, for the option's check to report.
func podPool(cidr string) (string, bool) {
	prefix, err := netip.ParsePrefix(cidr)
	if err != nil {
		return cidr, true
	}
	return prefix.Masked().String(), hostBits(prefix) >= 16
}

func (l *loader) checkController() {
	for _, origin := range l.controllerOrigins {
		l.warnUnlessRunning(origin, componentname.KwokController)
	}
	asked, _ := Constraints(*l.options) // The options' own checks report a bad one.
	if _, given := asked[skew.Kubelet]; given && l.namesController() {
		l.fail(l.name("componentVersions"), errors.New("only the built-in "+componentname.KwokController+" takes a kubelet version; leave that out, or the program that you named for it"))
	}
}

// BeyondStages returns the origins of the settings and objects that a kwok-controller which only plays Stages would ignore.
func (l *Loaded) BeyondStages() []string {
	o := l.Cluster.Options
	var origins []string
	for field, asked := range map[string]bool{
		"followCommands": o.FollowCommands, "checkReferences": o.CheckReferences, "podSeed": o.PodSeed != 0, "podEvents": o.PodEvents != "none",
		"simulateVolumes": *o.SimulateVolumes, "simulateLoadBalancers": *o.SimulateLoadBalancers, "stages": o.Stages == OverlayStages,
	} {
		if asked && l.origins[field] != "" {
			origins = append(origins, l.origins[field])
		}
	}
	slices.Sort(origins)
	for _, object := range l.Objects {
		origins = append(origins, object.Source+": "+object.Kind+" "+object.Name)
	}
	return origins
}
