package simulator

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/heartbeat"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/stages"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/volume"
)

// Options are the settings of a Simulator.
type Options struct {
	simconfig.Settings
	// Endpoint is published in place of synthetic addresses, unless the user set addresses.
	Endpoint node.Endpoint
	// ExternalCluster is for a cluster that kwokctl did not create: no CRD is installed, and no spec.podCIDR is written.
	ExternalCluster bool
	// Tuning changes how the work is done, but not its result.
	Tuning Tuning
	// Heartbeats, unless nil, tells a node controller in this process which nodes are
	// alive, so that the extra renewals of MaxHeartbeatInterval need no writes.
	Heartbeats *heartbeat.Relay
	// HeartbeatsTogether is for a clock on which a burst of writes takes no time, and less CPU than the same writes one by one.
	HeartbeatsTogether bool
	// Shards, unless zero, makes this one of several replicas that share the nodes.
	Shards shard.Settings
	// InformerClient, unless nil, is where the informers of nodes, pods and Leases stream from.
	// Others may read the same objects.
	InformerClient kubernetes.Interface
	// Runtime, unless nil, runs the containers of some images.
	Runtime podruntime.Runtime
	// Logger receives the simulator's log. Nil discards it.
	Logger *slog.Logger
}

// Tuning is zero for the defaults.
type Tuning struct {
	NodeWorkers, PodWorkers, LeaseWorkers int
	// StreamPods reads the pods that exist through a watch, and UnpagedPods through a single list.
	StreamPods, UnpagedPods bool
}

// Validate returns what New would refuse.
func (o Options) Validate() error {
	problems := []error{validatePool("pod", o.PodCIDRs), o.Shards.Validate()}
	if !o.Endpoint.IP.IsValid() {
		problems = append(problems, validatePool("node", o.NodeCIDRs))
	}
	for _, nodes := range o.NodeCIDRs {
		for _, pods := range o.PodCIDRs {
			if nodes.Overlaps(pods) {
				problems = append(problems, fmt.Errorf("node range %s overlaps pod range %s: choose separate ranges", nodes, pods))
			}
		}
	}
	if o.KubeletVersion == "" {
		problems = append(problems, errors.New("the kubelet version is empty"))
	}
	if o.KubeletPort < 0 || o.KubeletPort > math.MaxUint16 {
		problems = append(problems, fmt.Errorf("kubelet port %d is not between 0 and 65535", o.KubeletPort))
	}
	if o.LeaseDuration != 0 && (o.LeaseDuration < time.Second || o.LeaseDuration > math.MaxInt32*time.Second) {
		problems = append(problems, fmt.Errorf("node lease duration %s is not between 1 and %d seconds, or 0 for no leases", o.LeaseDuration, math.MaxInt32))
	}
	if o.StatusPeriod <= 0 {
		problems = append(problems, fmt.Errorf("node status period %s is not positive", o.StatusPeriod))
	}
	_, err := o.NodeScope()
	return errors.Join(append(problems, err)...)
}

func validatePool(kind string, pool []netip.Prefix) error {
	for _, prefix := range pool {
		if !prefix.IsValid() || prefix.Addr().Is4In6() || prefix.IsSingleIP() {
			return fmt.Errorf("%s range %s is not an IPv4 or IPv6 range of more than one address", kind, prefix)
		}
	}
	if len(pool) == 1 || len(pool) == 2 && pool[0].Addr().Is4() != pool[1].Addr().Is4() {
		return nil
	}
	return fmt.Errorf("%s ranges %v: give one range, or one IPv4 and one IPv6 range", kind, pool)
}

func masked(pool []netip.Prefix) []netip.Prefix {
	result := make([]netip.Prefix, len(pool))
	for i, prefix := range pool {
		result[i] = prefix.Masked()
	}
	return result
}

func (o Options) stageSettings(custom *crd.Client, share *shard.Share) stages.Settings {
	settings := stages.Settings{Files: kwokkind.InFiles[*v1alpha1.Stage](o.Kwok), Overlay: o.OverlayStages, Disregard: o.Disregard, Share: share}
	if o.ExternalCluster {
		scope, _ := o.NodeScope() // New has checked it.
		settings.Manages = scope.Contains
	}
	if kwokkind.InAPI[*v1alpha1.Stage](o.Kwok) {
		settings.API = custom.Stages
	}
	return settings
}

func (o Options) podSettings(share *shard.Share) pod.Settings {
	settings := pod.Settings{Defaults: behavior.Defaults{FollowCommands: o.FollowCommands, CheckReferences: o.CheckReferences || o.Strict, ProbeTiming: o.Strict, Seed: o.PodSeed}}
	settings.Disregard, settings.Share, settings.Runtime = o.Disregard, share, o.Runtime
	settings.EventTypes, settings.Version = o.PodEventTypes(), kubeletversion.Parse(o.KubeletVersion)
	settings.Workers, settings.Strict = o.Tuning.PodWorkers, o.Strict
	return settings
}

// attachedDriver is the CSI driver whose volumes are attached to nodes, or "".
func (o Options) attachedDriver() string {
	if o.Strict && o.Volumes {
		return volume.Provisioner
	}
	return ""
}

func (t Tuning) podInformer(client kubernetes.Interface) coreinformers.PodIndexInformer {
	if listing, is := client.(listingClient); is && t.StreamPods {
		client = listing.Interface
	}
	return coreinformers.NewTypedFilteredPodInformer(client, metav1.NamespaceAll, 0, nil, func(list *metav1.ListOptions) {
		workloop.ListLatest(list)
		if t.UnpagedPods {
			list.Limit = 0
		}
	})
}
