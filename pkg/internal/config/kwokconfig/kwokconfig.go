package kwokconfig

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// Standalone is a valid configuration of the program kwok.
type Standalone struct {
	// Options and Tracing are the KwokConfigurations merged, with the flags laid over them.
	Options v1alpha1.KwokOptions
	Tracing v1alpha1.Tracing
	// Simulation holds the options that kwok shares with create cluster.
	Simulation v1alpha1.KwokctlOptions
	// Kwok says where Stages and kwok's other kinds come from.
	Kwok kwokkind.Set
	// Warnings are for the user, one line each.
	Warnings []string
}

// LoadStandalone reads the sources, and lays the flags over them. No variable sets an option.
// The error has one line for each problem that was found.
func LoadStandalone(sources Sources, flags *StandaloneFlags) (*Standalone, error) {
	l := newLoader(sources)
	s := &Standalone{}
	l.readEach(func(d yamldoc.Document) { l.readStandaloneDocument(d, s) })
	for name, source := range l.controllerSources {
		l.controllerSources[name] = source + ": options." + name
	}
	l.readStandaloneFlags(flags, s)
	l.options.EnableCRDs, l.origins["enableCRDs"] = l.controller.EnableCRDs, l.controllerSources["enableCRDs"]

	l.checkStandalone(s.Tracing)
	l.checkKindSources()
	l.warnOfNamesakeStages()
	l.warnOfHiddenActions()
	l.compileStages()
	l.checkStreams()
	l.checkMetrics()
	if len(l.problems) > 0 {
		return nil, errors.Join(l.problems...)
	}
	if advice := l.StageAdvice(); advice != "" {
		l.Warnings = append(l.Warnings, advice)
	}
	s.Options, s.Simulation, s.Warnings = l.controller, *l.options, l.Warnings
	s.Kwok.FromAPI = l.controller.EnableCRDs
	s.Kwok.Files, _ = l.PartKwokObjects()
	return s, nil
}

func (l *loader) readStandaloneDocument(d yamldoc.Document, s *Standalone) {
	isKwokctls := d.Kind == v1alpha1.KwokctlConfigurationKind || d.Kind == v1alpha1.KwokctlResourceKind
	isShared := slices.ContainsFunc(l.inDefaultFile, func(other yamldoc.Document) bool { return other.Source == d.Source })
	switch {
	case d.Kind == v1alpha1.KwokConfigurationKind:
		read := l.mergeController(d)
		if d.Has("tracing", "endpoint") {
			s.Tracing.Endpoint = read.Tracing.Endpoint
		}
		if d.Has("tracing", "samplingRatePerMillion") {
			s.Tracing.SamplingRatePerMillion = read.Tracing.SamplingRatePerMillion
		}
	case !isKwokctls && objectKinds()[d.Kind] == nil:
		l.readDocument(d)
	case isShared:
		// kwokctl reads the default file too, and these are meant for it.
	case isKwokctls:
		l.warn(d.Source, "kind "+d.Kind+" is ignored, as only kwokctl reads it")
	default:
		l.fail(d.Source, fmt.Errorf("kwok reads each %s from the API; take it out of --config, and create it with kubectl", d.Kind))
	}
}

func (l *loader) checkKindSources() {
	first := map[string]string{}
	for _, object := range slices.Backward(l.KwokObjects) {
		first[object.Kind] = object.Source
	}
	for _, kind := range slices.Sorted(maps.Keys(first)) {
		if slices.Contains(l.options.EnableCRDs, kind) {
			l.fail(first[kind], fmt.Errorf("kind %s is read from the API (%s), so no file may hold one; create it with kubectl", kind, l.name("enableCRDs")))
		}
	}
}
