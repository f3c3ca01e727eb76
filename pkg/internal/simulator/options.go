package simulator

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/disregard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/heartbeat"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

// Options are the settings of a Simulator.
type Options struct {
	// KubeletVersion is what nodes report unless their author set one, such as "v1.37.2".
	KubeletVersion string
	// NodeCIDRs hold the nodes' addresses: one range, or one per family.
	NodeCIDRs []netip.Prefix
	// PodCIDRs are the cluster's pod pool: one range, or one per family.
	PodCIDRs []netip.Prefix
	// ServiceCIDRs hold the Services' cluster IPs, which load balancers keep clear of.
	ServiceCIDRs []netip.Prefix
	// RealAddresses are those of real hosts, which load balancers keep clear of too.
	RealAddresses []netip.Prefix
	// ExternalRanges says that the controller manager gives nodes their pod ranges, from PodCIDRs.
	ExternalRanges bool
	// KubeletPort is published in status.daemonEndpoints unless the author set one.
	KubeletPort int32
	// Endpoint is published in place of made-up addresses, unless the author set some.
	Endpoint node.Endpoint
	// Guest is for a cluster that is not kwokctl's own: no definition is installed, and no spec.podCIDR is written.
	Guest bool
	// Tuning changes how the work is done, but not its result.
	Tuning Tuning
	// LeaseDuration is the life of a node's Lease, renewed every quarter of it. Zero means no Leases.
	LeaseDuration time.Duration
	// MaxHeartbeatInterval, unless zero, renews Leases more often where a quarter of their life is longer.
	MaxHeartbeatInterval time.Duration
	// Heartbeats, unless nil, takes those further renewals to a node controller in this process, in place of writes.
	Heartbeats *heartbeat.Relay
	// StatusPeriod is the period of the heartbeat in a node's status, spread over the nodes.
	StatusPeriod time.Duration
	// ManagedLabels and ManagedAnnotations are selectors, both in the syntax of a
	// label selector, and ManagedNode is a name. A node is managed if it meets
	// all that are set.
	ManagedLabels, ManagedAnnotations, ManagedNode string
	// Disregard matches the objects, of any kind, that are left alone.
	Disregard disregard.Selectors
	// AllowVersionSkew lets a fleet have a kubelet version outside the skew policy.
	AllowVersionSkew bool
	// FollowCommands and CheckReferences hold for pods whose rules and annotations do not say.
	FollowCommands, CheckReferences bool
	// PodEvents is "none", "warnings" or "all". Empty means "warnings".
	PodEvents string
	// PodSeed seeds what is left to chance.
	PodSeed int64
	// Volumes and LoadBalancers turn the provisioner and the load-balancer controller on.
	Volumes, LoadBalancers bool
	// Kwok says where Stages and kwok's other kinds come from.
	Kwok kwokkind.Set
	// OverlayStages leaves an object that no stage matches to the built-in behaviour.
	OverlayStages bool
	// Shards, unless zero, makes this one of several replicas that share the nodes.
	Shards shard.Settings
	// InformerClient, unless nil, is where the informers of nodes, pods and Leases stream from.
	// Others may read the same objects.
	InformerClient kubernetes.Interface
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
	_, err := o.scope()
	return errors.Join(append(problems, err)...)
}

// Manages returns the test by which a Simulator with these options takes a node up.
func (o Options) Manages() (func(metav1.ObjectMeta) bool, error) {
	scope, err := o.scope()
	return func(node metav1.ObjectMeta) bool { return scope.Holds(&node) }, err
}

func (o Options) scope() (node.Scope, error) {
	var problems []error
	parse := func(kind, text string) labels.Selector {
		selector, err := labels.Parse(text)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s selector %q of the managed nodes is not of the form key=value: %w", kind, text, err))
		}
		return selector
	}
	scope := node.Scope{Labels: parse("label", o.ManagedLabels), Annotations: parse("annotation", o.ManagedAnnotations), Name: o.ManagedNode, Disregard: o.Disregard}
	if faults := validation.IsDNS1123Subdomain(o.ManagedNode); o.ManagedNode != "" && len(faults) > 0 {
		problems = append(problems, fmt.Errorf("managed node %q is not a node's name: %s", o.ManagedNode, faults[0]))
	}
	return scope, errors.Join(problems...)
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
