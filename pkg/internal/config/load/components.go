package load

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/release/addon"
)

// selectComponents folds every option that adds or removes a component into Components, and leaves the add-ons in Enable.
func (l *validated) selectComponents() *selected {
	o := l.Options
	l.Switched = map[string][]string{"enable": o.Enable, "disable": o.Disable}
	wanted, unwanted := slices.Concat(o.Components, o.Enable), slices.Clone(o.Disable)
	for field, name := range map[string]string{"disableKubeScheduler": componentname.KubeScheduler, "disableKubeControllerManager": componentname.KubeControllerManager} {
		l.Switched[field] = []string{name}
		if l.Fields[field].Bool() {
			unwanted = append(unwanted, name)
		}
	}
	for _, option := range config.Options() {
		if option.Enables && !l.Fields[option.Field].IsZero() {
			wanted = append(wanted, option.Component)
		}
	}
	for _, name := range config.RequiredComponents() {
		if !slices.Contains(wanted, name) {
			l.Fail(l.Origin("components"), fmt.Errorf("add %s, as no cluster works without it", name))
		}
	}
	o.Components = slices.DeleteFunc(config.BuiltInComponents(), func(name string) bool {
		return !slices.Contains(wanted, name) || slices.Contains(unwanted, name)
	})
	l.resolveMetricsServer(slices.Contains(wanted, componentname.MetricsServer), slices.Contains(unwanted, componentname.MetricsServer))
	config.CheckFidelity(*o, l.Origins, l.Fail)
	o.Enable, o.Disable, o.DisableKubeScheduler, o.DisableKubeControllerManager = nil, nil, false, false
	for _, a := range addon.Among(wanted) {
		if !slices.Contains(unwanted, a.Name) {
			o.Enable = append(o.Enable, a.Name)
		}
	}
	return &selected{l}
}

// warnOfDisabled names the options that the user set for a component that does not run.
func (l *selected) warnOfDisabled() {
	for _, o := range config.Options() {
		if origin := l.Origins[o.Field]; origin != "" && o.Component != "" && !l.Fields[o.Field].IsZero() {
			l.warnUnlessRunning(origin, o.Component)
		}
	}
}

// resolveMetricsServer turns the metrics API on or off if the user enabled or disabled kwok's metrics-server add-on.
func (l *validated) resolveMetricsServer(enabled, disabled bool) {
	o := l.Options
	o.EnableMetricsServer = (o.EnableMetricsServer || enabled) && !disabled
	switch simulates := *o.SimulateMetrics; {
	case disabled && simulates && l.Origins["simulateMetrics"] != "", o.EnableMetricsServer && !simulates:
		l.Fail(l.Origin("simulateMetrics"), errors.New("it contradicts what is asked of "+componentname.MetricsServer+", which means the same API; leave out one of the two"))
	case disabled:
		o.SimulateMetrics = new(false)
	case o.EnableMetricsServer && !slices.Contains(o.Components, componentname.KwokController):
		l.Fail(componentname.MetricsServer, errors.New("it is part of "+componentname.KwokController+", which is disabled; enable that"))
	}
}

// warnUnlessRunning reports whether a component runs, and says that a setting has no effect if it does not.
func (l *selected) warnUnlessRunning(origin, component string) bool {
	runs := config.Runs(*l.Options, component)
	if !runs {
		l.Warn(origin, "has no effect, as "+component+" is disabled")
	}
	return runs
}

func (l *selected) checkInsecureProxy() {
	if slices.Contains(l.Options.Components, componentname.InsecureProxy) && l.Options.KubeApiserverInsecurePort == 0 {
		l.Fail("component "+componentname.InsecureProxy, errors.New("it needs a port; give --kube-apiserver-insecure-port"))
	}
}
