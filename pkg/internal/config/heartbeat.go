package config

import (
	"fmt"
	"math"
	"reflect"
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
