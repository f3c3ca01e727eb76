package config

import "math"

// GraceField is the option that holds the controller manager's node-monitor-grace-period.
const GraceField = "kubeControllerManagerNodeMonitorGracePeriodMilliseconds"

// HeartbeatFields are the times that the heartbeat factor multiplies.
func HeartbeatFields() []string {
	return []string{
		"nodeLeaseDurationSeconds",
		"nodeStatusUpdateFrequencyMilliseconds",
		"kubeControllerManagerNodeMonitorPeriodMilliseconds",
		GraceField,
	}
}

// IsFactor reports whether a number can be the heartbeat factor.
func IsFactor(factor float64) bool {
	return factor >= 0 && !math.IsInf(factor, 1)
}

// MonitorDefaults are upstream's times for the node controller, in milliseconds. Unless the user gives a heartbeat
// factor, they replace kwok's longer ones, so that an outage is detected as soon as in a real cluster.
func MonitorDefaults() map[string]int64 {
	return map[string]int64{
		"kubeControllerManagerNodeMonitorPeriodMilliseconds": 5000,
		GraceField: 50000,
	}
}

// HasMonitorDefault reports whether an option gets its value from MonitorDefaults.
func (l *Loaded) HasMonitorDefault(field string) bool {
	return MonitorDefaults()[field] != 0 && l.Origins[field] == "" && l.Origins["heartbeatFactor"] == ""
}
