// Package config resolves a cluster's configuration from defaults, files, KWOK_* variables and flags.
package load

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

// Sources says where configuration comes from, apart from flags.
type Sources struct {
	// DefaultFile is read first if it exists.
	DefaultFile string
	// Paths are files, kustomization directories or "-" for Stdin. Later ones win.
	Paths []string
	// Stdin is read only if Paths has "-".
	Stdin io.Reader
	// Getenv gives the KWOK_* variables, and HOME for paths that start with ~. Nil is an empty environment.
	Getenv func(string) string
	// RunVersion is the version of the cluster of an enclosing run, if any.
	RunVersion string
	// Strict makes unknown fields errors instead of warnings.
	Strict bool
}

// Loaded is a valid configuration, and where its parts came from.
type Loaded struct {
	// Cluster has every default filled in but automatic ports, which are 0. Options.Components is the final set,
	// the heartbeat factor is applied, paths are absolute, and each component that runs has at most one patch.
	Cluster v1alpha1.KwokctlConfiguration
	// Objects are the rules and fleets that the files hold.
	Objects []Object
	// KwokObjects are the objects of kwok's kinds that the files hold, in their order.
	KwokObjects []KwokObject
	// Stages are the Stages among them, compiled.
	Stages []*stage.Stage
	// Resources are the KwokctlResources that the files hold.
	Resources []Resource
	// Warnings are for the user, one line each.
	Warnings []string

	origins map[string]string
	// switched holds the components that each option which is folded into Components turns on or off.
	switched map[string][]string
	patches  []patch
	own      []ownComponent
	// controllerOrigins say what set each option of Cluster.Status.Controller.
	controllerOrigins []string
}

// Load reads the sources, and resolves them with flags, which may be nil.
// The error has one line for each problem that was found.
func Load(sources Sources, flags *Flags) (*Loaded, error) {
	return merge(sources).resolve(flags)
}

// merge lays the files over the defaults, and the variables over those.
func merge(sources Sources) *loader {
	l := newLoader(sources)
	l.readEach(l.readDocument)
	l.readVariables()
	l.deriveDefaults()
	return l
}

// newLoader holds the defaults.
func newLoader(sources Sources) *loader {
	if sources.Getenv == nil {
		sources.Getenv = func(string) string { return "" }
	}
	l := &loader{Loaded: &Loaded{origins: map[string]string{}}, sources: sources, controllerSources: map[string]string{}}
	l.Cluster.APIVersion, l.Cluster.Kind = v1alpha1.APIVersion, v1alpha1.KwokctlConfigurationKind
	l.options = &l.Cluster.Options
	l.fields = fieldsOf(l.options)

	for _, o := range options() {
		l.setDefault(o)
	}
	return l
}

// resolve adds the flags, checks the whole, and folds it into what a cluster stores.
func (l *loader) resolve(flags *Flags) (*Loaded, error) {
	l.readFlags(flags)
	l.inheritVersion()
	l.checkPatchNames()
	l.adoptArgs()
	l.adoptController()

	l.warnOfIgnored()
	l.warnOfDefaultFile()
	l.checkOptions()
	l.checkPorts()
	l.checkEtcdListeners()
	l.resolveRuntime()
	l.checkContainer()
	l.resolveEtcdArchive()
	l.enableInsecureProxy()
	l.resolveComponents()
	l.checkInsecureProxy()
	l.checkController()
	l.resolveOwnComponents()
	l.resolveImages()
	l.resolvePrometheus()
	l.checkObjects()
	l.checkKwokObjects()
	l.resolveHeartbeat()
	l.resolvePatches()
	l.applyVolumes()
	l.resolveRanges()
	l.checkForwarding()
	l.checkArgs()
	l.resolveEgress()
	if len(l.problems) == 0 {
		l.checkHeartbeat()
	}
	if len(l.problems) > 0 {
		return nil, errors.Join(l.problems...)
	}
	return l.Loaded, nil
}

// loader is the state of one Load.
type loader struct {
	*Loaded
	sources  Sources
	options  *v1alpha1.KwokctlOptions
	fields   map[string]reflect.Value // those of options, by JSON name
	problems []error
	// documents are all that were read, and inDefaultFile those of them that the default file holds.
	documents, inDefaultFile []yamldoc.Document
	ignored                  []ignoredField
	// adopted are the options that a component's own argument has set.
	adopted []string
	// controller is the KwokConfigurations merged, and controllerSources the document that set each option.
	controller        v1alpha1.KwokOptions
	controllerSources map[string]string
}

func (l *loader) fail(where string, err error) {
	l.problems = append(l.problems, fmt.Errorf("%s: %w", where, err))
}

func (l *loader) warn(where, text string) {
	l.Warnings = append(l.Warnings, where+": "+text)
}

// refuse reports a feature of kwok that is not here.
func (l *loader) refuse(where, remedy string) {
	l.fail(where, fmt.Errorf("%w; remove it: %s", errUnsupported, remedy))
}

// name is what to call an option in a message: its origin, or else how the user could set it.
func (l *loader) name(field string) string {
	if origin := l.origins[field]; origin != "" {
		return origin
	}
	for _, o := range options() {
		if o.field == field && o.flag != "" {
			return "the default of --" + o.flag
		}
	}
	return "the default of options." + field
}

func (l *loader) setDefault(o option) {
	delete(l.origins, o.field)
	l.fields[o.field].SetZero()
	if o.byDefault == "" {
		return
	}
	if err := setText(l.fields[o.field], o.byDefault); err != nil {
		l.fail(l.name(o.field), err)
	}
}

// set gives an option the value of a flag or variable.
func (l *loader) set(o option, origin string, texts ...string) {
	field := l.fields[o.field]
	if o.unsplit {
		field.Set(reflect.ValueOf(slices.Clone(texts)))
	} else if err := setText(field, texts...); err != nil {
		if most := o.most(); most > 0 {
			err = fmt.Errorf("want a whole number from 0 to %d, found %q", most, texts[len(texts)-1])
		}
		l.fail(origin, err)
		return
	}
	l.origins[o.field] = origin
	if isEmpty(field) {
		l.setDefault(o)
	}
}

// isEmpty reports whether a field is empty text or an empty list, which stand for the default.
func isEmpty(field reflect.Value) bool {
	return (field.Kind() == reflect.String || field.Kind() == reflect.Slice) && field.Len() == 0
}

func (l *loader) variable(name string) string {
	if name == "" {
		return ""
	}
	return strings.TrimSpace(l.sources.Getenv(variablePrefix + name))
}

func (l *loader) readVariables() {
	for _, o := range options() {
		if text := l.variable(o.variable); text != "" {
			l.set(o, variablePrefix+o.variable, text)
		}
	}
	for _, u := range unsupportedOptions() {
		if u.asksFor(l.variable(u.variable)) {
			l.fail(variablePrefix+u.variable, fmt.Errorf("%w; unset it: %s", errUnsupported, remedyFor(u.field)))
		}
	}
	// Scripts export this one merely to install kwok.
	if l.variable("VERSION") != "" {
		l.warn(variablePrefix+"VERSION", "has no effect, as "+componentname.KwokController+" is part of this program")
	}
}

// deriveDefaults runs before flags are read, as in kwok: --kube-authorization=false leaves admission on.
func (l *loader) deriveDefaults() {
	for _, o := range options() {
		if o.follows == "" || l.origins[o.field] != "" {
			continue
		}
		if err := setText(l.fields[o.field], textsOf(l.fields[o.follows])...); err != nil {
			l.fail(l.name(o.follows), err)
		}
	}
}

func (l *loader) readFlags(flags *Flags) {
	for _, o := range options() {
		if texts := flags.given(o.flag); len(texts) > 0 {
			l.set(o, "flag --"+o.flag, texts...)
		}
	}
	for _, u := range unsupportedOptions() {
		if slices.ContainsFunc(flags.given(u.flag), u.asksFor) {
			l.refuse("flag --"+u.flag, remedyFor(u.field))
		}
	}
	for _, text := range flags.given(extraArgsFlag) {
		l.addExtraArg(text)
	}
}
