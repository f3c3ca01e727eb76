package config

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
)

// heartbeatFields are the times that the heartbeat factor multiplies.
func heartbeatFields() []string {
	return []string{
		"nodeLeaseDurationSeconds",
		"nodeStatusUpdateFrequencyMilliseconds",
		"kubeControllerManagerNodeMonitorPeriodMilliseconds",
		"kubeControllerManagerNodeMonitorGracePeriodMilliseconds",
	}
}

func isFactor(factor float64) bool {
	return factor >= 0 && !math.IsInf(factor, 1)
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

// checkHeartbeat refuses times with which healthy nodes would keep turning NotReady.
func (l *loader) checkHeartbeat() {
	o := l.options
	if !slices.Contains(o.Components, KubeControllerManager) || !slices.Contains(o.Components, KwokController) {
		return
	}
	// A lease is renewed every quarter of its duration.
	field, beat, remedy := "nodeLeaseDurationSeconds", time.Duration(*o.NodeLeaseDurationSeconds)*time.Second/4, "--node-lease-duration-seconds"
	if beat == 0 {
		// A status holds whole seconds, so more frequent writes do not show.
		field, remedy = "nodeStatusUpdateFrequencyMilliseconds", "options.nodeStatusUpdateFrequencyMilliseconds"
		beat = max(time.Duration(o.NodeStatusUpdateFrequencyMilliseconds)*time.Millisecond, time.Second)
	}
	beat = min(beat, o.NodeStatusPeriod.Duration)
	// Twice leaves room for one heartbeat that is late or lost.
	if grace, origin := l.gracePeriod(); 2*beat > grace {
		l.fail(l.name(field), fmt.Errorf("nodes would keep turning NotReady, as they report every %s and the controller manager waits only %s (%s); "+
			"lower %s, or add --extra-args %s=%s=%s", beat, grace, origin, remedy, KubeControllerManager, graceFlag, 4*beat))
	}
}

const graceFlag = "node-monitor-grace-period"

// gracePeriod returns how long a silent node stays Ready, and what set that.
func (l *loader) gracePeriod() (time.Duration, string) {
	grace := time.Duration(l.options.KubeControllerManagerNodeMonitorGracePeriodMilliseconds) * time.Millisecond
	origin := l.name("kubeControllerManagerNodeMonitorGracePeriodMilliseconds")
	for _, p := range l.patches {
		for _, arg := range p.ExtraArgs {
			if p.Name != KubeControllerManager || arg.Key != graceFlag || arg.Value == nil {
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
