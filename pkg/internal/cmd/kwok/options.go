package kwok

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/disregard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/loadbalancer"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
)

const (
	// kubeletPort is what nodes report when no server is running.
	kubeletPort = 10250
	// maxStatusPeriod is the maximum interval between node status updates without Leases. The controller
	// manager waits 40 seconds by default, so one write may be lost.
	maxStatusPeriod = 15 * time.Second
)

// simulatorOptions maps the configuration to the simulator's options. run later sets the cluster's version and the server's port.
func (p *program) simulatorOptions() (simulator.Options, error) {
	own, shared := p.settings.Options, p.settings.Simulation
	options := simulator.Options{
		Guest:          true,
		KubeletVersion: version.Kubernetes,
		KubeletPort:    kubeletPort,
		Endpoint:       node.Endpoint{Hostname: own.NodeName},
		LeaseDuration:  time.Duration(own.NodeLeaseDurationSeconds) * time.Second,
		StatusPeriod:   shared.NodeStatusPeriod.Duration,

		ManagedNode:        own.ManageSingleNode,
		ManagedLabels:      own.ManageNodesWithLabelSelector,
		ManagedAnnotations: own.ManageNodesWithAnnotationSelector,

		AllowVersionSkew: shared.AllowVersionSkew,
		FollowCommands:   shared.FollowCommands,
		CheckReferences:  shared.CheckReferences,
		PodEvents:        shared.PodEvents,
		PodSeed:          shared.PodSeed,
		Volumes:          *shared.SimulateVolumes,
		LoadBalancers:    *shared.SimulateLoadBalancers,
		Kwok:             p.settings.Kwok,
		OverlayStages:    shared.Stages == config.OverlayStages,
		Tuning: simulator.Tuning{
			NodeWorkers:  int(own.NodePlayStageParallelism),
			PodWorkers:   int(own.PodPlayStageParallelism),
			LeaseWorkers: int(own.NodeLeaseParallelism),
			StreamPods:   own.EnablePodsOnNodeSyncStreamWatch,
			UnpagedPods:  !ptr.Deref(own.EnablePodsOnNodeSyncListPager, true),
		},
		Logger: p.logger,
	}
	if options.LeaseDuration == 0 {
		options.StatusPeriod = min(options.StatusPeriod, maxStatusPeriod)
	}
	var ipErr, nodesErr, podsErr, disregardErr, shardsErr error
	if own.NodeIP != "" {
		options.Endpoint.IP, ipErr = netip.ParseAddr(own.NodeIP)
	} else {
		options.NodeCIDRs, nodesErr = config.ParseCIDRs(shared.NodeCIDR)
	}
	options.PodCIDRs, podsErr = config.ParseCIDRs(own.CIDR)
	options.Disregard, disregardErr = disregard.Parse(own.DisregardStatusWithLabelSelector, own.DisregardStatusWithAnnotationSelector)
	options.Shards, shardsErr = p.shards.settings()
	return options, errors.Join(ipErr, nodesErr, podsErr, disregardErr, shardsErr, options.Validate())
}

// forwardPolicy says which targets a PortForward may have.
func (p *program) forwardPolicy(options simulator.Options) (forward.Policy, error) {
	policy := forward.Policy{MadeUp: slices.Concat(options.PodCIDRs, options.NodeCIDRs, loadbalancer.Pools())}
	var err error
	policy.Ranges, policy.Names, err = config.SplitForwardAllow(p.settings.Simulation.ForwardAllow)
	return policy, err
}
