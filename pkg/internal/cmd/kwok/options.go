package kwok

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/disregard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// maxStatusPeriod is the maximum interval between node status updates without Leases. The controller
// manager waits 40 seconds by default, so one write may be lost.
const maxStatusPeriod = 15 * time.Second

// simulatorOptions maps the configuration to the simulator's options. run later sets the cluster's version and the server's port.
func (p *program) simulatorOptions() (simulator.Options, error) {
	own, shared := p.settings.Options, p.settings.Simulation
	options := simulator.Options{
		Settings:        config.SimulatorSettings(shared),
		ExternalCluster: true,
		Endpoint:        node.Endpoint{Hostname: own.NodeName},
		Tuning: simulator.Tuning{
			NodeWorkers:  int(own.NodePlayStageParallelism),
			PodWorkers:   int(own.PodPlayStageParallelism),
			LeaseWorkers: int(own.NodeLeaseParallelism),
			StreamPods:   own.EnablePodsOnNodeSyncStreamWatch,
			UnpagedPods:  !ptr.Deref(own.EnablePodsOnNodeSyncListPager, true),
		},
		Logger: p.logger,
	}
	options.KubeletVersion, options.Kwok = version.Kubernetes, p.settings.Kwok
	options.LeaseDuration = time.Duration(own.NodeLeaseDurationSeconds) * time.Second
	options.ManagedNode, options.ManagedLabels, options.ManagedAnnotations = own.ManageSingleNode, own.ManageNodesWithLabelSelector, own.ManageNodesWithAnnotationSelector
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
func (p *program) forwardPolicy(options simulator.Options) (simconfig.ForwardPolicy, error) {
	policy := simconfig.ForwardPolicy{Synthetic: slices.Concat(options.PodCIDRs, options.NodeCIDRs, ipam.LoadBalancerPools(corev1.IPv4Protocol, corev1.IPv6Protocol))}
	var err error
	policy.Ranges, policy.Names, err = config.SplitForwardAllow(p.settings.Simulation.ForwardAllow)
	return policy, err
}

// shardFlags make the program one of several replicas.
type shardFlags struct{ flags *pflag.FlagSet }

func addShardFlags(flags *pflag.FlagSet) shardFlags {
	flags.String("shard-group", "", "Share the nodes with the other replicas that give this `name`; all must have the same configuration")
	flags.String("shard-namespace", metav1.NamespaceSystem, "The `namespace` of those replicas' Leases")
	return shardFlags{flags}
}

// settings are zero without --shard-group. An empty one, as from an unset variable, must not make each replica manage all nodes.
func (f shardFlags) settings() (shard.Settings, error) {
	group, namespace := f.flags.Lookup("shard-group"), f.flags.Lookup("shard-namespace")
	if !group.Changed {
		if namespace.Changed {
			return shard.Settings{}, errors.New("flag --shard-namespace: the nodes are not shared; add --shard-group")
		}
		return shard.Settings{}, nil
	}
	host, _ := os.Hostname() // It is only for people to read.
	return shard.Settings{
		Group: group.Value.String(), Namespace: namespace.Value.String(), Holder: fmt.Sprint(cmp.Or(host, "kwok"), "_", os.Getpid()),
	}, nil
}
