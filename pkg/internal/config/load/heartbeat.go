package load

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// resolveHeartbeat replaces each time by its product with the factor, rounded but never to 0, which means off.
func (l *selected) resolveHeartbeat() {
	factor := l.Options.HeartbeatFactor
	if factor == 0 || !config.IsFactor(factor) {
		factor = 1
	}
	l.Options.HeartbeatFactor = 1
	for _, name := range config.HeartbeatFields() {
		field := reflect.Indirect(l.Fields[name])
		if l.HasMonitorDefault(name) {
			field.SetInt(config.MonitorDefaults()[name])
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
			l.Fail(l.Origin(name), fmt.Errorf("%.0f times the factor %v (%s) is past the limit of %d; lower one of them",
				value, factor, l.Origin("heartbeatFactor"), math.MaxInt32))
			return
		}
		field.Set(reflect.ValueOf(product).Convert(field.Type()))
	}
}

// checkHeartbeat refuses a grace period that is too short for two heartbeats. For any longer one, the simulator shortens its interval as needed.
func (l *patched) checkHeartbeat() {
	o := l.Options
	if !slices.Contains(o.Components, componentname.KubeControllerManager) || !slices.Contains(o.Components, componentname.KwokController) {
		return
	}
	// A status holds whole seconds, so more frequent writes do not show. A Lease lasts at least a second, and is renewed four times in it.
	minInterval := time.Second / 4
	if *o.NodeLeaseDurationSeconds == 0 {
		minInterval = time.Second
	}
	if grace, origin := l.gracePeriod(); 2*minInterval > grace {
		l.Fail(origin, fmt.Errorf("nodes would keep turning NotReady, as they report every %s at most and the controller manager waits only %s; "+
			"raise --heartbeat-factor, or add --extra-args %s=%s=%s", minInterval, grace, componentname.KubeControllerManager, graceFlag, 4*minInterval))
	}
}

const graceFlag = "node-monitor-grace-period"

// gracePeriod returns how long a silent node stays Ready, and what set that.
func (l *patched) gracePeriod() (time.Duration, string) {
	grace := time.Duration(l.Options.KubeControllerManagerNodeMonitorGracePeriodMilliseconds) * time.Millisecond
	origin := l.Origin(config.GraceField)
	for _, p := range l.Patches {
		for _, arg := range p.ExtraArgs {
			if p.Name != componentname.KubeControllerManager || arg.Key != graceFlag || arg.Value == nil {
				continue
			}
			// The controller manager reports a value that it cannot read.
			if given, err := time.ParseDuration(*arg.Value); err == nil {
				grace, origin = given, p.Origin
			}
		}
	}
	return grace, origin
}
