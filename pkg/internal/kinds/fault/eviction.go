package fault

import (
	"fmt"
	"time"
)

// Eviction holds the settings by which the control plane reacts to a node that is down.
type Eviction struct {
	// Grace is how long a silent node stays Ready, and Period how often that is checked.
	Grace, Period time.Duration
	// Rate is the nodes tainted a second in each zone; SecondaryRate that in a large, unhealthy zone.
	Rate, SecondaryRate float64
	// A zone is large above LargeZone nodes, and unhealthy from this share of them down.
	LargeZone      int
	UnhealthyShare float64
	// Toleration is how long a pod stays on an unreachable node unless it says otherwise.
	Toleration time.Duration
}

// Timeline tells a user what follows an outage, and how to change each part.
func (e Eviction) Timeline() []string {
	pace := "no node is tainted"
	if e.Rate > 0 {
		pace = fmt.Sprintf("one node every %s in each zone", time.Duration(float64(time.Second)/e.Rate).Round(time.Millisecond))
	}
	return []string{
		fmt.Sprintf("Detection:  within %s (--heartbeat-factor at creation: 0.1 gives 4.5s)", e.Grace+e.Period),
		fmt.Sprintf("Taint rate: %s (--extra-args kube-controller-manager=node-eviction-rate=NODES_PER_SECOND)", pace),
		fmt.Sprintf("Toleration: pods are evicted %s after the taint (--extra-args kube-apiserver=default-unreachable-toleration-seconds=N)", e.Toleration),
	}
}
