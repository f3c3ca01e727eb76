// Package simulator stands in for the kubelets of a cluster: it keeps nodes
// Ready, renews their Leases and runs their pods, through the API alone.
package simulator

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"time"

	"k8s.io/client-go/rest"
)

// Options are the settings of a Simulator.
type Options struct {
	// KubeletVersion is what nodes report unless their author set one.
	KubeletVersion string
	// NodeCIDRs hold the nodes' addresses, at most one per family.
	NodeCIDRs []netip.Prefix
	// PodCIDRs are the cluster's pod pool, at most one per family.
	PodCIDRs []netip.Prefix
	// KubeletPort is published in status.daemonEndpoints unless the author set one.
	KubeletPort int32
	// LeaseDuration is the life of a node's Lease, renewed every quarter of it. Zero means no Leases.
	LeaseDuration time.Duration
	// StatusPeriod is the period of the heartbeat in a node's status.
	StatusPeriod time.Duration
	// Logger receives the simulator's log.
	Logger *slog.Logger
}

// Status tells how far a Simulator has come.
type Status struct {
	// Synced is true once the first full pass over all nodes is done.
	Synced bool
	// Nodes is the number of managed nodes.
	Nodes int
	// LastSync is when a node or its Lease was last synced, or the full pass ended.
	LastSync time.Time
}

// Simulator plays the kubelet for the nodes of one cluster.
type Simulator struct{}

// New returns a Simulator for the cluster at config. It does no I/O.
func New(config *rest.Config, options Options) (*Simulator, error) {
	return &Simulator{}, nil
}

// Run blocks until ctx ends and all its goroutines are gone. It may be called once.
func (s *Simulator) Run(ctx context.Context) error {
	return errors.New("the simulator has no controllers")
}

// Status may be called at any time, from any goroutine.
func (s *Simulator) Status() Status { return Status{} }
