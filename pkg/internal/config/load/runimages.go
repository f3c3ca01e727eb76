package load

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/imagepattern"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// resolveRunSources turns each source into an absolute path or the name of an image.
func (l *overridden) resolveRunSources() {
	var rules []string
	for _, rule := range l.Options.RunImages {
		if pattern, source := config.SplitRunImage(rule); source != "" {
			resolved, err := l.runSource(source)
			if err != nil {
				l.Fail(l.Origin("runImages"), fmt.Errorf("the source of %s: %w", pattern, err))
			}
			rule = pattern + "=" + resolved
		}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	l.Options.RunImages = rules
}

func (l *overridden) runSource(source string) (string, error) {
	if _, err := os.Lstat(source); err == nil || strings.ContainsAny(source[:1], "./~") {
		return l.Absolute(source)
	}
	reference, err := imagestore.Parse(source)
	switch {
	case err != nil:
		return "", fmt.Errorf("no file has that name, and it is no image: %w", err)
	case reference.Program != "":
		return "", errors.New("the pod's command chooses the program of an image; leave out the # and what follows it")
	}
	return reference.Image, nil
}

// checkRunImages refuses the settings with which a container that the user named would not run.
func (l *patched) checkRunImages() {
	o, origin := l.Options, l.Origin("runImages")
	switch {
	case len(o.RunImages) == 0:
		if l.Origins["maxRunningPods"] != "" {
			l.Warn(l.Origins["maxRunningPods"], "has no effect without --run-image")
		}
	case !slices.Contains(o.Components, componentname.KwokController):
		l.Fail(origin, errors.New(componentname.KwokController+" starts the containers, and it is disabled; enable it"))
	case l.namesController():
		l.Fail(origin, errors.New("only the built-in "+componentname.KwokController+" runs containers; leave out the program or image that you named for it"))
	case config.InContainer(o.Runtime):
		l.Fail(origin, fmt.Errorf("runtime %s puts the cluster into a container, which may not make the namespaces that a pod needs; use the default runtime, on Linux", o.Runtime))
	}
	for i, rule := range o.RunImages {
		pattern, _ := config.SplitRunImage(rule)
		for _, earlierRule := range o.RunImages[:i] {
			earlier, _ := config.SplitRunImage(earlierRule)
			if matcher, err := imagepattern.Compile(earlier); err == nil && matcher.MatchString(pattern) {
				l.Fail(origin, fmt.Errorf("%s would never be used, as %s comes first and matches all its images; put the narrower pattern first, or remove one", rule, earlierRule))
			}
		}
	}
}
