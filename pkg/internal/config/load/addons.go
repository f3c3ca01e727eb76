package load

import (
	"cmp"
	"errors"
	"path"
	"reflect"
	"slices"
	"strings"

	kwokctlv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/imagepattern"
	"github.com/kwokctl/kwokctl/pkg/internal/release/addon"
)

// resolveAddOns fills in the options of each enabled add-on, and lets its image run.
func (l *selected) resolveAddOns() {
	for _, a := range addon.Among(l.Options.Enable) {
		origin := "component " + a.Name
		if l.userComponentIndex(a.Name) >= 0 {
			l.Fail(origin, errors.New("it is enabled as an add-on, and is also an entry of components; remove one of the two"))
		}
		version, image, manifests := l.Fields[a.Field+"Version"], l.Fields[a.Field+a.ImageOption], l.Fields[a.Field+"Manifests"]
		version.SetString("v" + strings.TrimPrefix(cmp.Or(version.String(), a.Version), "v"))
		tagged := func(repository string) string {
			prefix := cmp.Or(strings.TrimRight(l.Fields[a.Field+"ImagePrefix"].String(), "/"), path.Dir(repository))
			return prefix + "/" + path.Base(repository) + ":" + version.String()
		}
		image.SetString(cmp.Or(image.String(), tagged(a.Image)))
		if manifests.Len() == 0 {
			manifests.Set(reflect.ValueOf(a.ManifestsOf(version.String())))
		}
		l.runImage(origin, image.String())
		if a.SchedulerImage != "" {
			l.replaceScheduler(origin, a.Field+"SchedulerImage", tagged(a.SchedulerImage))
		}
		for _, needed := range []string{componentname.KubeControllerManager, componentname.KubeScheduler} {
			if !slices.Contains(l.Options.Components, needed) {
				l.Fail(origin, errors.New("it runs as a Deployment, which needs "+needed+"; enable that"))
			}
		}
		for _, p := range l.Patches {
			if p.Name == a.Name && len(p.ExtraVolumes) > 0 {
				l.Fail(p.Origin, errors.New(a.Name+" runs in a pod, which sees no host path; remove extraVolumes, and put the files into its manifests"))
			}
		}
	}
	l.addNodeForAddOns()
}

// runImage adds a rule for an image, unless one of the user's covers it.
func (l *selected) runImage(origin, image string) {
	for _, rule := range l.Options.RunImages {
		pattern, _ := config.SplitRunImage(rule)
		if matcher, err := imagepattern.Compile(pattern); err == nil && matcher.MatchString(image) {
			return
		}
	}
	l.Options.RunImages = append(l.Options.RunImages, image)
	l.Origins["runImages"] = cmp.Or(l.Origins["runImages"], origin)
}

// replaceScheduler gives kube-scheduler an add-on's image, unless the user has named a scheduler.
func (l *selected) replaceScheduler(origin, field, byDefault string) {
	if named := cmp.Or(l.Origins["kubeSchedulerBinary"], l.Origins["kubeSchedulerImage"]); named != "" {
		if l.Origins[field] != "" {
			l.Warn(l.Origins[field], "has no effect, as "+named+" names the scheduler")
		}
		return
	}
	l.Options.KubeSchedulerImage = cmp.Or(l.Fields[field].String(), byDefault)
	l.Origins["kubeSchedulerImage"] = cmp.Or(l.Origins[field], origin)
}

// addNodeForAddOns defaults --nodes to 1 if nothing else gives the add-ons' pods a node. In kwok they need none.
func (l *selected) addNodeForAddOns() {
	o := l.Options
	hasFleet := slices.ContainsFunc(l.Objects, func(object config.Object) bool { return object.Kind == kwokctlv1alpha1.NodeFleetKind })
	switch {
	case len(o.Enable) == 0 || o.Nodes > 0 || hasFleet || o.FromSnapshot != "":
	case l.Origins["nodes"] != "":
		l.Fail(l.Origins["nodes"], errors.New(o.Enable[0]+" runs in a pod, which needs a node; give at least 1"))
	default:
		o.Nodes = 1
	}
}
