// Package load resolves a cluster's configuration from defaults, files, KWOK_* variables and flags, in that order of precedence.
//
// Loading has five stages, and each has a type that embeds the one before it. A step is a method of
// the stage whose results it needs, so the compiler refuses a step that is called too early.
// No stage stops at a problem, so that the user sees all problems together.
package load

import (
	"errors"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/reader"
)

// Merged is the first stage: the files are laid over the defaults, and the variables over the files.
type Merged struct {
	*reader.Reader
	ignored []ignoredField
}

// overridden is the second stage: flags, components' arguments and KwokConfigurations have set their options.
type overridden struct {
	*Merged
	// adopted are the options that a component's own argument has set.
	adopted []string
}

// validated is the third stage: each option is checked, its paths are absolute, and the runtime is chosen.
type validated struct{ *overridden }

// selected is the fourth stage: Options.Components holds the built-in components that will run.
type selected struct{ *validated }

// patched is the last stage: each component has its program and its final arguments.
type patched struct{ *selected }

// Cluster reads the sources, and resolves them with flags, which may be nil.
// The error has one line for each problem that was found.
func Cluster(sources config.Sources, flags *config.Flags) (*config.Loaded, error) {
	return Merge(sources).Resolve(flags)
}

// Merge reads the files and the variables.
func Merge(sources config.Sources) *Merged {
	l := &Merged{Reader: reader.New(sources)}
	l.ReadEach(l.readDocument)
	l.readVariables()
	l.deriveDefaults()
	return l
}

// Resolve runs the other stages, and returns what a cluster stores. It changes l.
func (l *Merged) Resolve(flags *config.Flags) (*config.Loaded, error) {
	return l.override(flags).validate().selectComponents().configureComponents().finish()
}

func (l *Merged) override(flags *config.Flags) *overridden {
	l.readFlags(flags)
	l.inheritVersion()
	l.checkPatchNames()
	adopted := l.adoptArgs()
	l.adoptController()
	return &overridden{l, adopted}
}

func (l *overridden) validate() *validated {
	l.warnOfIgnored()
	l.warnOfDefaultFile()
	l.checkOptions()
	l.resolveApply()
	l.resolveRunSources()
	l.checkPorts()
	l.checkEtcdListeners()
	l.resolveRuntime()
	l.checkContainer()
	l.resolveEtcdArchive()
	return &validated{l}
}

func (l *selected) configureComponents() *patched {
	l.warnOfDisabled()
	l.checkInsecureProxy()
	l.checkController()
	l.resolveUserComponents()
	l.resolveAddOns()
	l.resolveImages() // Before Prometheus, which is downloaded only if no image gives it.
	l.resolvePrometheus()
	l.checkObjects()
	l.resolveHeartbeat()
	return l.resolvePatches()
}

// finish resolves and checks what depends on the components' arguments.
func (l *patched) finish() (*config.Loaded, error) {
	l.resolveRanges()
	l.checkArgs()
	l.resolveEgress()
	l.checkRunImages()
	if len(l.Problems) == 0 {
		l.checkHeartbeat()
	}
	if len(l.Problems) > 0 {
		return nil, errors.Join(l.Problems...)
	}
	return l.Loaded, nil
}
