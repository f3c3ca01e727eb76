package load

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

const graceField = "kubeControllerManagerNodeMonitorGracePeriodMilliseconds"

// heartbeatFields are the times that the heartbeat factor multiplies.
func heartbeatFields() []string {
	return []string{
		"nodeLeaseDurationSeconds",
		"nodeStatusUpdateFrequencyMilliseconds",
		"kubeControllerManagerNodeMonitorPeriodMilliseconds",
		graceField,
	}
}

func isFactor(factor float64) bool {
	return factor >= 0 && !math.IsInf(factor, 1)
}

// monitorDefaults are upstream's times for the node controller, in milliseconds. They hold in place of
// kwok's products unless the user gives a factor, so that an outage shows when it would in a real cluster.
func monitorDefaults() map[string]int64 {
	return map[string]int64{
		"kubeControllerManagerNodeMonitorPeriodMilliseconds": 5000,
		graceField: 50000,
	}
}

// hasMonitorDefault reports whether an option is left to monitorDefaults.
func (l *Loaded) hasMonitorDefault(field string) bool {
	return monitorDefaults()[field] != 0 && l.origins[field] == "" && l.origins["heartbeatFactor"] == ""
}

// resolveHeartbeat replaces each time by its product with the factor, rounded but never to 0, which means off.
func (l *loader) resolveHeartbeat() {
	factor := l.options.HeartbeatFactor
	if factor == 0 || !isFactor(factor) {
		factor = 1
	}
	l.options.HeartbeatFactor = 1
	for _, name := range heartbeatFields() {
		field := reflect.Indirect(l.fields[name])
		if l.hasMonitorDefault(name) {
			field.SetInt(monitorDefaults()[name])
			continue
		}
		value := field.Convert(reflect.TypeFor[float64]()).Float()
		if value <= 0 {
			continue
		}
		factor := factor
		if slices.Contains(l.adopted, name) {
			factor = 1 // A component's own argument is the final value.
		}
		// A Lease holds its seconds in 32 bits, and as milliseconds that is still 24 days.
		product := max(1, math.Round(value*factor))
		if product > math.MaxInt32 {
			l.fail(l.name(name), fmt.Errorf("%.0f times the factor %v (%s) is past the limit of %d; lower one of them",
				value, factor, l.name("heartbeatFactor"), math.MaxInt32))
			return
		}
		field.Set(reflect.ValueOf(product).Convert(field.Type()))
	}
}

// checkHeartbeat refuses a grace period in which no two heartbeats fit. Within any other, the simulator makes them fit.
func (l *loader) checkHeartbeat() {
	o := l.options
	if !slices.Contains(o.Components, componentname.KubeControllerManager) || !slices.Contains(o.Components, componentname.KwokController) {
		return
	}
	// A status holds whole seconds, so more frequent writes do not show. A Lease lasts one at least, and is renewed four times in it.
	shortest := time.Second / 4
	if *o.NodeLeaseDurationSeconds == 0 {
		shortest = time.Second
	}
	if grace, origin := l.gracePeriod(); 2*shortest > grace {
		l.fail(origin, fmt.Errorf("nodes would keep turning NotReady, as they report every %s at most and the controller manager waits only %s; "+
			"raise --heartbeat-factor, or add --extra-args %s=%s=%s", shortest, grace, componentname.KubeControllerManager, graceFlag, 4*shortest))
	}
}

const graceFlag = "node-monitor-grace-period"

// gracePeriod returns how long a silent node stays Ready, and what set that.
func (l *loader) gracePeriod() (time.Duration, string) {
	grace := time.Duration(l.options.KubeControllerManagerNodeMonitorGracePeriodMilliseconds) * time.Millisecond
	origin := l.name(graceField)
	for _, p := range l.patches {
		for _, arg := range p.ExtraArgs {
			if p.Name != componentname.KubeControllerManager || arg.Key != graceFlag || arg.Value == nil {
				continue
			}
			// The controller manager reports a value that it cannot read.
			if given, err := time.ParseDuration(*arg.Value); err == nil {
				grace, origin = given, p.origin
			}
		}
	}
	return grace, origin
}
