package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// BuiltInComponents lists those that can run, in the order in which users see them.
func BuiltInComponents() []string {
	return []string{componentname.Etcd, componentname.KubeApiserver, componentname.InsecureProxy, componentname.KubeControllerManager, componentname.KubeScheduler, componentname.KwokController, componentname.Prometheus}
}

func requiredComponents() []string {
	return []string{componentname.Etcd, componentname.KubeApiserver}
}

func checkAddable(name string) error {
	return checkComponent(name, append(BuiltInComponents(), componentname.MetricsServer))
}

func checkRunnable(name string) error {
	if name == componentname.MetricsServer {
		return fmt.Errorf("%s takes no settings, as %s serves the metrics API itself", name, componentname.KwokController)
	}
	return checkComponent(name, BuiltInComponents())
}

func checkRemovable(name string) error {
	switch {
	case slices.Contains(requiredComponents(), name):
		return fmt.Errorf("%s cannot be disabled, as no cluster works without it", name)
	case slices.Contains(unsupportedComponents(), name):
		return nil
	}
	return checkAddable(name)
}

func checkComponent(name string, supported []string) error {
	if slices.Contains(unsupportedComponents(), name) {
		return fmt.Errorf("component %q: %w; leave it out: %s", name, errUnsupported, remedyFor(name))
	}
	return checkChoice("component", name, supported)
}

func checkChoice(noun, name string, supported []string) error {
	if !slices.Contains(supported, name) {
		return fmt.Errorf("unknown %s %q; this release has %s", noun, name, strings.Join(supported, ", "))
	}
	return nil
}

// resolveComponents folds every option that adds or removes a component into Components.
func (l *loader) resolveComponents() {
	o := l.options
	l.switched = map[string][]string{"enable": o.Enable, "disable": o.Disable}
	wanted, unwanted := slices.Concat(o.Components, o.Enable), slices.Clone(o.Disable)
	for field, name := range map[string]string{"disableKubeScheduler": componentname.KubeScheduler, "disableKubeControllerManager": componentname.KubeControllerManager} {
		l.switched[field] = []string{name}
		if l.fields[field].Bool() {
			unwanted = append(unwanted, name)
		}
	}
	if o.PrometheusPort != 0 {
		wanted = append(wanted, componentname.Prometheus)
	}
	for _, name := range requiredComponents() {
		if !slices.Contains(wanted, name) {
			l.fail(l.name("components"), fmt.Errorf("add %s, as no cluster works without it", name))
		}
	}
	o.Components = slices.DeleteFunc(BuiltInComponents(), func(name string) bool {
		return !slices.Contains(wanted, name) || slices.Contains(unwanted, name)
	})
	l.resolveMetricsServer(slices.Contains(wanted, componentname.MetricsServer), slices.Contains(unwanted, componentname.MetricsServer))
	o.Enable, o.Disable, o.DisableKubeScheduler, o.DisableKubeControllerManager = nil, nil, false, false

	for _, option := range options() {
		if origin := l.origins[option.field]; origin != "" && option.component != "" && !l.fields[option.field].IsZero() {
			l.warnUnlessRunning(origin, option.component)
		}
	}
}

// warnUnlessRunning reports whether a component runs, and says that a setting has no effect if it does not.
func (l *loader) warnUnlessRunning(origin, component string) bool {
	runs := slices.Contains(l.options.Components, component)
	if !runs {
		l.warn(origin, "has no effect, as "+component+" is disabled")
	}
	return runs
}

// resolveMetricsServer turns the metrics API on or off for those who name kwok's add-on.
func (l *loader) resolveMetricsServer(enabled, disabled bool) {
	o := l.options
	o.EnableMetricsServer = (o.EnableMetricsServer || enabled) && !disabled
	switch simulates := *o.SimulateMetrics; {
	case disabled && simulates && l.origins["simulateMetrics"] != "", o.EnableMetricsServer && !simulates:
		l.fail(l.name("simulateMetrics"), errors.New("it contradicts what is asked of "+componentname.MetricsServer+", which means the same API; leave out one of the two"))
	case disabled:
		o.SimulateMetrics = new(false)
	case o.EnableMetricsServer && !slices.Contains(o.Components, componentname.KwokController):
		l.fail(componentname.MetricsServer, errors.New("it is part of "+componentname.KwokController+", which is disabled; enable that"))
	}
}
