package load

import (
	"errors"
	"maps"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// namesController reports whether a program or an image is named for kwok-controller.
func (l *Merged) namesController() bool {
	return l.Options.KwokControllerBinary != "" || l.Options.KwokControllerImage != ""
}

func (l *Merged) readController(d yamldoc.Document) {
	read := l.MergeController(d)
	if read.Tracing.Endpoint != "" {
		l.Refuse(d.Source+": tracing.endpoint", "the simulator sends no traces")
	} else if read.Tracing.SamplingRatePerMillion != 0 {
		l.ignore(d.Source, "tracing")
	}
}

// adoptController applies the merged KwokConfiguration: each of its options is stored, sets an option of the cluster, or is ignored.
func (l *Merged) adoptController() {
	given, kept := config.FieldsOf(&l.Controller), config.FieldsOf(&l.Cluster.Status.Controller)
	for _, name := range slices.Sorted(maps.Keys(l.ControllerSources)) {
		source := l.ControllerSources[name]
		origin := source + ": options." + name
		switch pool, isPool := kwokcompat.PodPool(l.Controller.CIDR); {
		case given[name].IsZero():
		case slices.Contains(kwokcompat.ControllerFields(), name), l.namesController() && slices.Contains(kwokcompat.ChildControllerFields(), name):
			kept[name].Set(given[name])
			l.ControllerOrigins = append(l.ControllerOrigins, origin)
		case name == "enableCRDs" && l.Origins["enableCRDs"] == "":
			l.Options.EnableCRDs, l.Origins["enableCRDs"] = l.Controller.EnableCRDs, origin
		case name == "cidr" && isPool && l.Origins["podCIDR"] == "":
			l.Options.PodCIDR, l.Origins["podCIDR"] = pool, origin
		default:
			l.ignore(source, name)
		}
	}
}

func (l *selected) checkController() {
	for _, origin := range l.ControllerOrigins {
		l.warnUnlessRunning(origin, componentname.KwokController)
	}
	asked, _ := config.Constraints(*l.Options) // The options' own checks report a bad one.
	if _, given := asked[skew.Kubelet]; given && l.namesController() {
		l.Fail(l.Origin("componentVersions"), errors.New("only the built-in "+componentname.KwokController+" takes a kubelet version; leave that out, or the program that you named for it"))
	}
}
