// Package kwokconfig loads the configuration of the program kwok, which runs the simulator against any cluster.
package kwokconfig

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/reader"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// Config is a valid configuration of the program kwok.
type Config struct {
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

// loader is the state of one Load.
type loader struct{ *reader.Reader }

// Load reads the sources, and lays the flags over them. No variable sets an option.
// The error has one line for each problem that was found.
func Load(sources config.Sources, flags *config.Flags) (*Config, error) {
	l := &loader{reader.New(sources)}
	s := &Config{}
	l.ReadEach(func(d yamldoc.Document) { l.readDocument(d, s) })
	for name, source := range l.ControllerSources {
		l.ControllerSources[name] = source + ": options." + name
	}
	l.readFlags(flags, s)
	l.Options.EnableCRDs, l.Origins["enableCRDs"] = l.Controller.EnableCRDs, l.ControllerSources["enableCRDs"]

	l.check(s.Tracing)
	config.CheckFidelity(*l.Options, l.Origins, l.Fail)
	l.checkKindSources()
	l.CheckKwokObjects()
	if len(l.Problems) > 0 {
		return nil, errors.Join(l.Problems...)
	}
	if advice := l.StageAdvice(); advice != "" {
		l.Warnings = append(l.Warnings, advice)
	}
	s.Options, s.Simulation, s.Warnings = l.Controller, *l.Options, l.Warnings
	s.Kwok.FromAPI = l.Controller.EnableCRDs
	s.Kwok.Files, _ = l.SplitKwokObjects()
	return s, nil
}

func (l *loader) readDocument(d yamldoc.Document, s *Config) {
	isKwokctls := d.Kind == v1alpha1.KwokctlConfigurationKind || d.Kind == v1alpha1.KwokctlResourceKind
	isShared := slices.ContainsFunc(l.InDefaultFile, func(other yamldoc.Document) bool { return other.Source == d.Source })
	switch {
	case d.Kind == v1alpha1.KwokConfigurationKind:
		read := l.MergeController(d)
		if d.Has("tracing", "endpoint") {
			s.Tracing.Endpoint = read.Tracing.Endpoint
		}
		if d.Has("tracing", "samplingRatePerMillion") {
			s.Tracing.SamplingRatePerMillion = read.Tracing.SamplingRatePerMillion
		}
	case !isKwokctls && reader.ObjectKinds()[d.Kind] == nil:
		l.ReadOther(d)
	case isShared:
		// kwokctl reads the default file too, and these are meant for it.
	case isKwokctls:
		l.Warn(d.Source, "kind "+d.Kind+" is ignored, as only kwokctl reads it")
	default:
		l.Fail(d.Source, fmt.Errorf("kwok reads each %s from the API; take it out of --config, and create it with kubectl", d.Kind))
	}
}

func (l *loader) checkKindSources() {
	first := map[string]string{}
	for _, object := range slices.Backward(l.KwokObjects) {
		first[object.Kind] = object.Source
	}
	for _, kind := range slices.Sorted(maps.Keys(first)) {
		if slices.Contains(l.Options.EnableCRDs, kind) {
			l.Fail(first[kind], fmt.Errorf("kind %s is read from the API (%s), so no file may hold one; create it with kubectl", kind, l.Origin("enableCRDs")))
		}
	}
}
