package plan

import (
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
)

// Scrapes says what kwok-controller serves to monitoring systems.
type Scrapes struct {
	// Target is where this machine reaches its port.
	Target string
	// ResourceMetric gives a cluster with no Metric that of a kubelet's /metrics/resource.
	ResourceMetric bool
	Profiling      bool
}

func (b builder) scrapes() Scrapes {
	controller := b.cluster.Status.Controller
	return Scrapes{
		Target:         ports.Address(ports.DialHost(b.options.BindAddress), b.ports.Daemon),
		ResourceMetric: b.options.EnableMetricsServer,
		Profiling:      ptr.Deref(controller.EnableDebuggingHandlers, true) && ptr.Deref(controller.EnableProfilingHandler, true),
	}
}
