package simulator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/acceptance"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/loadbalancer"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/device"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/drain"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/fleet"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/lease"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/eviction"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podrule"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/reference"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/stages"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/volume"
)

// controllers are the running parts of a Simulator.
type controllers struct {
	informers []cache.SharedIndexInformer
	// share is nil without replicas.
	share                     *shard.Share
	nodeInformer, podInformer cache.SharedIndexInformer
	// leaderInformers run only on the leader, which does the cluster-wide work.
	leaderInformers []cache.SharedIndexInformer
	// custom are the informers of our own kinds, which must be installed first.
	custom []cache.SharedIndexInformer
	rules  *rule.Controller
	stages *stages.Controller
	nodes  *node.Controller
	pods   *pod.Controller
	leases *lease.Controller // nil without leases

	podRules   *podrule.Controller
	references *reference.Checker
	clock      *podtimes.Clock

	fleets  *fleet.Controller
	devices *device.Controller

	volumes       *volume.Controller       // nil if switched off
	loadBalancers *loadbalancer.Controller // nil if switched off
	acceptance    *acceptance.Controller

	// These two are nil unless the fidelity is strict.
	attacher *volume.Attacher
	eviction *eviction.Monitor
}

func newControllers(client kubernetes.Interface, metadataClient metadata.Interface, dynamicClient dynamic.Interface,
	custom *crd.Client, share *shard.Share, options Options,
) (*controllers, error) {
	scope, err := options.NodeScope()
	if err != nil {
		return nil, err
	}
	ruleInformer := custom.NodeRules.NewInformer()
	rules, err := rule.NewController(custom.NodeRules, ruleInformer, options.Logger.With("controller", "rule"))
	if err != nil {
		return nil, err
	}

	staged, err := stages.NewController(client.CoreV1(), dynamicClient, options.stageSettings(custom, share), options.Logger.With("controller", "stage"))
	if err != nil {
		return nil, err
	}

	watching := cmp.Or(options.InformerClient, client)
	nodeInformer := coreinformers.NewTypedFilteredNodeInformer(watching, 0, nil, workloop.ListLatest)
	nodes, err := node.NewController(client.CoreV1(), nodeInformer, rules, staged.Player(stage.NodeKind), node.Settings{
		Scope:           node.Scope{NodeScope: scope},
		KubeletVersion:  options.KubeletVersion,
		KubeletPort:     options.KubeletPort,
		Endpoint:        options.Endpoint,
		ExternalCluster: options.ExternalCluster,
		Workers:         options.Tuning.NodeWorkers,
		NodeCIDRs:       options.NodeCIDRs,
		PodCIDRs:        options.PodCIDRs,
		ExternalRanges:  options.ExternalRanges,
		StatusSlots:     workloop.Slots{Period: options.StatusPeriod, Together: options.HeartbeatsTogether},
		Share:           share,
		Strict:          options.Strict,
		NoEvents:        len(options.PodEventTypes()) == 0,
		Driver:          options.attachedDriver(),
	}, options.Logger.With("controller", "node"))
	if err != nil {
		return nil, err
	}

	podInformer := options.Tuning.podInformer(watching)
	clock := podtimes.New(podtimes.Capacity, time.Now)
	if _, err := podInformer.AddTypedEventHandler(clock.Handler()); err != nil {
		return nil, fmt.Errorf("time pods: %w", err)
	}
	podRuleInformer := custom.PodRules.NewInformer()
	podRules, err := podrule.NewController(custom.PodRules, podRuleInformer, options.Logger.With("controller", "podrule"))
	if err != nil {
		return nil, err
	}
	references := reference.NewChecker(client.CoreV1(), metadataClient)
	c := &controllers{
		share: share, nodeInformer: nodeInformer, podInformer: podInformer,
		informers: []cache.SharedIndexInformer{nodeInformer, podInformer},
		custom:    []cache.SharedIndexInformer{ruleInformer, podRuleInformer},
		rules:     rules, stages: staged, nodes: nodes, podRules: podRules, references: references, clock: clock,
	}
	if err := c.addWorkloadControllers(client, podInformer, options); err != nil {
		return nil, err
	}
	podSettings := options.podSettings(share)
	if c.attacher != nil {
		podSettings.Attached = c.attacher.Attached
	}
	c.pods, err = pod.NewController(client.CoreV1(), podInformer, nodes, podRules, staged.Player(stage.PodKind), references,
		podSettings, options.Logger.With("controller", "pod"))
	if err != nil {
		return nil, err
	}
	if options.Strict {
		logger := options.Logger.With("controller", "eviction")
		c.eviction, err = eviction.NewMonitor(client.CoreV1(), podInformer, nodes, c.pods, podRules, usage.NewMeter(options.Kwok, time.Now, logger), podSettings, logger)
		if err != nil {
			return nil, err
		}
	}
	fleetLogger := options.Logger.With("controller", "fleet")
	c.fleets, err = fleet.NewController(client, custom.NodeFleets, nodeInformer, drain.New(client.CoreV1(), podInformer, pod.ByNode, fleetLogger),
		fleet.Settings{Manages: scope.Contains, AllowVersionSkew: options.AllowVersionSkew}, fleetLogger)
	if err != nil {
		return nil, err
	}
	if c.acceptance, err = acceptance.NewController(dynamicClient, options.Kwok, options.Logger.With("controller", "acceptance")); err != nil {
		return nil, err
	}
	if c.devices, err = device.NewController(client, nodeInformer, scope.Contains, share, options.Logger.With("controller", "device")); err != nil {
		return nil, err
	}

	if options.LeaseDuration > 0 {
		leaseInformer := coordinationinformers.NewTypedLeaseInformer(watching, corev1.NamespaceNodeLease, 0, nil)
		c.informers = append(c.informers, leaseInformer)
		c.leases, err = lease.NewController(client.CoordinationV1().Leases(corev1.NamespaceNodeLease), leaseInformer,
			nodes, share, lease.Timing{Duration: options.LeaseDuration, MaxInterval: options.MaxHeartbeatInterval, Together: options.HeartbeatsTogether, Relay: options.Heartbeats},
			options.Logger.With("controller", "lease"))
		if err != nil {
			return nil, err
		}
		c.leases.SetWorkers(options.Tuning.LeaseWorkers)
	}
	for _, informer := range slices.Concat(c.informers, c.leaderInformers, c.custom) {
		if err := informer.SetTransform(trim); err != nil {
			return nil, fmt.Errorf("set up an informer: %w", err)
		}
	}
	return c, nil
}

// run blocks until ctx ends. install returns once our own kinds are served, or ctx has ended.
func (c *controllers) run(ctx context.Context, install func(context.Context)) {
	var running sync.WaitGroup
	// lead calls run even if ctx ends first, as only that releases a controller's queues.
	lead := func(run func(context.Context)) {
		running.Go(func() {
			c.share.AwaitLead(ctx)
			run(ctx)
		})
	}
	for _, informer := range c.leaderInformers {
		lead(informer.RunWithContext)
	}
	for _, informer := range c.informers {
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	running.Go(func() { c.nodes.Run(ctx) })
	running.Go(func() { c.pods.Run(ctx) })
	lead(c.podRules.Run)
	running.Go(func() { c.references.Run(ctx) })
	if c.leases != nil {
		running.Go(func() { c.leases.Run(ctx) })
	}
	if c.volumes != nil {
		lead(c.volumes.Run)
	}
	if c.attacher != nil {
		running.Go(func() { c.attacher.Run(ctx) })
	}
	if c.eviction != nil {
		running.Go(func() { c.eviction.Run(ctx) })
	}
	if c.loadBalancers != nil {
		lead(c.loadBalancers.Run)
	}
	lead(func(ctx context.Context) { c.rules.Run(ctx, c.nodes.FirstPass()) })
	install(ctx)
	running.Go(func() { c.stages.Run(ctx) })
	lead(c.fleets.Run)
	running.Go(func() { c.devices.Run(ctx) })
	lead(c.acceptance.Run)
	for _, informer := range c.custom {
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	running.Wait()
}

func (c *controllers) status() Status {
	nodes := c.nodes.Progress()
	status := Status{Synced: nodes.FirstPassDone, Nodes: c.nodes.Count(), LastSync: nodes.LastSync}
	if c.leases != nil {
		leases := c.leases.Progress()
		status.Synced = status.Synced && leases.FirstPassDone
		if leases.LastSync.After(status.LastSync) {
			status.LastSync = leases.LastSync
		}
	}
	leads := true
	if c.share != nil {
		shareStatus := c.share.Status()
		status.Replica = Replica{Replicas: shareStatus.Replicas, Nodes: c.nodes.CountOf(shareStatus.Owns), Leader: shareStatus.Leader}
		status.Synced, leads = status.Synced && shareStatus.Ready, shareStatus.Leader
	}
	status.Synced = status.Synced && (!leads || c.volumes == nil || c.volumes.ClassMade())
	return status
}

// trim makes cached objects, and the updates made from them, much smaller. The server keeps
// the managed fields if an update has none. An unscheduled pod is needed only for podtimes.
func trim(item any) (any, error) {
	if p, ok := item.(*corev1.Pod); ok && p.Spec.NodeName == "" {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name, UID: p.UID, ResourceVersion: p.ResourceVersion}}, nil
	}
	// An object that is shared with other informers has no managed fields, and must not be modified.
	if object, ok := item.(metav1.Object); ok && object.GetManagedFields() != nil {
		object.SetManagedFields(nil)
	}
	return item, nil
}

// addWorkloadControllers adds those of volumes and load balancers, if the options ask for them.
func (c *controllers) addWorkloadControllers(client kubernetes.Interface, pods coreinformers.PodIndexInformer, options Options) (err error) {
	player := func(kind string) *stages.Player { return c.stages.Player(corev1.SchemeGroupVersion.WithKind(kind)) }
	if options.Volumes {
		attaches, logger := options.attachedDriver() != "", options.Logger.With("controller", "volume")
		if c.volumes, err = volume.NewController(client, c.nodeInformer, player("PersistentVolumeClaim"), player("PersistentVolume"), attaches, logger); err != nil {
			return err
		}
		if !attaches {
			c.leaderInformers = append(c.leaderInformers, c.volumes.Informers()...)
		} else if c.attacher, err = volume.NewAttacher(c.volumes, c.nodeInformer, c.nodes, pods, c.share, logger); err != nil {
			return err
		} else {
			c.informers = slices.Concat(c.informers, c.volumes.Informers(), c.attacher.Informers())
		}
	}
	if options.LoadBalancers {
		services := coreinformers.NewTypedFilteredServiceInformer(client, metav1.NamespaceAll, 0, nil, workloop.ListLatest)
		c.leaderInformers = append(c.leaderInformers, services)
		c.loadBalancers, err = loadbalancer.NewController(client.CoreV1(), services, player("Service"),
			slices.Concat(options.NodeCIDRs, options.PodCIDRs, options.ServiceCIDRs, options.RealAddresses), options.Logger.With("controller", "loadbalancer"))
	}
	return err
}
