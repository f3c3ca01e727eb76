package plan

import (
	"strconv"
	"time"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
)

// Eviction returns how the cluster's control plane reacts to a node that is
// down: the user's arguments, else ours, else upstream's defaults.
func Eviction(cluster *v1alpha1.KwokctlConfiguration) fault.Eviction {
	b := builder{cluster: cluster}
	manager, server := b.extraArgs(componentname.KubeControllerManager), b.extraArgs(componentname.KubeApiserver)
	number := func(args arguments, key string, otherwise float64) float64 {
		text, _ := args.last(key)
		if given, err := strconv.ParseFloat(text, 64); err == nil {
			return given
		}
		return otherwise
	}
	duration := func(key string, otherwise int64) time.Duration {
		text, _ := manager.last(key)
		if given, err := time.ParseDuration(text); err == nil {
			return given
		}
		return milliseconds(otherwise)
	}
	return fault.Eviction{
		Grace:          duration("node-monitor-grace-period", cluster.Options.KubeControllerManagerNodeMonitorGracePeriodMilliseconds),
		Period:         duration("node-monitor-period", cluster.Options.KubeControllerManagerNodeMonitorPeriodMilliseconds),
		Rate:           number(manager, "node-eviction-rate", 0.1),
		SecondaryRate:  number(manager, "secondary-node-eviction-rate", 0.01),
		LargeZone:      int(number(manager, "large-cluster-size-threshold", 50)),
		UnhealthyShare: number(manager, "unhealthy-zone-threshold", 0.55),
		Toleration:     time.Duration(number(server, "default-unreachable-toleration-seconds", 300)) * time.Second,
	}
}
