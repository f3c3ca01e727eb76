package pod

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/disregard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/events"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/admission"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/stages"
)

const (
	// workers is large so that etcd can put many writes in one fsync.
	workers = 32
	// ByNode is the index, by the name of their node, that the Controller adds to its informer of pods.
	ByNode = "node"
)

// Nodes is the part of node.Controller that the Controller uses.
type Nodes interface {
	Lookup(name string) node.Info
	Cached(name string) *corev1.Node
	PodAddressWants(host node.Info) []ipam.Want
	Subscribe(notify func(before, after node.Info))
	Listed() cache.DoneChecker
	HasImage(name, image string) bool
	AddImage(name, image string)
}

// Rules is the part of podrule.Controller that the Controller uses.
type Rules interface {
	Current() behavior.Rules
	Subscribe(changed func())
	Listed() cache.DoneChecker
}

// References names the claim, ConfigMap or Secret that a pod lacks, or gives "". See reference.Checker.
type References interface {
	UnboundClaim(ctx context.Context, pod *corev1.Pod) (string, error)
	Unmountable(ctx context.Context, pod *corev1.Pod, container *corev1.Container) (string, error)
	MissingEnv(ctx context.Context, pod *corev1.Pod, container *corev1.Container) (string, error)
}

// Settings are the same for all pods.
type Settings struct {
	Defaults behavior.Defaults
	// Workers is the number of pods that are synced at once, or 0 for the default.
	Workers int
	// EventTypes are the types of a kubelet's events that are recorded.
	EventTypes []string
	// Disregard matches the pods that are left alone.
	Disregard disregard.Selectors
	// Share is nil unless replicas share the nodes.
	Share *shard.Share
	// Runtime is nil unless some containers really run.
	Runtime podruntime.Runtime
	// Strict writes each status that a kubelet goes through, and keeps track of each node's images.
	Strict bool
	// Version is for the nodes whose own kubelet version is not one of Kubernetes.
	Version kubeletversion.Minor
	// Attached, unless nil, reports whether the volumes of a pod are attached to its node.
	Attached func(*corev1.Pod) bool
}

// Controller starts, finishes and removes the pods bound to managed nodes.
type Controller struct {
	client      coreclient.CoreV1Interface
	nodes       Nodes
	index       cache.TypedIndexer[*corev1.Pod]
	pods        *workloop.Cache[*corev1.Pod]
	loop        *workloop.Loop
	addresses   *ipam.Ledger
	listed      cache.DoneChecker
	rules       Rules
	stages      *stages.Player
	references  References
	settings    Settings
	allocations *admission.Ledger
	orders      orderBook
	events      *events.Recorder
	podStates   podStates
}

// NewController returns a Controller fed by informer, which must show all bound
// pods and which the caller starts afterwards. Other pods are ignored.
func NewController(client coreclient.CoreV1Interface, informer coreinformers.PodIndexInformer, nodes Nodes, rules Rules,
	player *stages.Player, references References, settings Settings, logger *slog.Logger,
) (*Controller, error) {
	c := &Controller{
		client:      client,
		nodes:       nodes,
		index:       informer.GetTypedIndexer(),
		pods:        workloop.NewCache[*corev1.Pod](informer.GetStore()),
		addresses:   ipam.NewLedger(),
		rules:       rules,
		stages:      player,
		references:  references,
		settings:    settings,
		allocations: admission.NewLedger(settings.Strict),
		orders:      orderBook{byPod: map[types.UID]orders{}},
		events:      events.NewRecorder(client, time.Now, logger),
		podStates:   podStates{byPod: map[workloop.Key]podState{}},
	}
	if settings.Strict {
		c.events.KeepAll()
	}
	err := informer.AddTypedIndexers(coreinformers.PodIndexers{
		ByNode: func(pod *corev1.Pod) ([]string, error) { return []string{pod.Spec.NodeName}, nil },
	})
	if err != nil {
		return nil, fmt.Errorf("index pods: %w", err)
	}
	registration, err := informer.AddTypedEventHandler(workloop.Handler(c.changed))
	if err != nil {
		return nil, fmt.Errorf("watch pods: %w", err)
	}
	nodes.Subscribe(c.nodeChanged)
	syncAll := func() { c.loop.AddAll(informer.GetStore()) }
	rules.Subscribe(syncAll)
	player.Subscribe(syncAll)
	settings.Share.OnPods(c.takeOver)
	c.listed = registration.HasSyncedChecker()
	c.loop = workloop.New(logger, cmp.Or(settings.Workers, workers), c.sync)
	return c, nil
}

// Run works until ctx ends. It writes nothing before it has seen all pods, nodes, rules and stages.
func (c *Controller) Run(ctx context.Context) {
	c.attachRuntime(ctx)
	c.loop.Run(ctx, c.listed, c.nodes.Listed(), c.rules.Listed(), c.stages.Listed())
}

// Progress reports the state of the work queue.
func (c *Controller) Progress() workloop.Progress { return c.loop.Progress() }

func (c *Controller) changed(key workloop.Key, before, after *corev1.Pod) {
	if before, after = bound(before), bound(after); before == nil && after == nil {
		return
	}
	c.trackAddresses(before, after)
	c.allocations.Observe(before, after)
	if before != nil && (after == nil || after.UID != before.UID || finished(after)) {
		c.orders.forget(before.UID)
	}
	c.loop.Add(key)
}

// bound is nil for a pod that has no node.
func bound(pod *corev1.Pod) *corev1.Pod {
	if pod == nil || pod.Spec.NodeName == "" {
		return nil
	}
	return pod
}

func (c *Controller) nodeChanged(before, after node.Info) {
	if after.Managed() {
		c.queuePodsOf(after.Name)
	} else if before.Managed() && c.settings.Runtime != nil {
		c.queuePodsOf(before.Name)
	}
}

func (c *Controller) takeOver(gained func(node string) bool) {
	for _, name := range c.index.ListIndexFuncValues(ByNode) {
		if gained(name) {
			c.queuePodsOf(name)
		}
	}
}

func (c *Controller) queuePodsOf(node string) {
	pods, _ := c.index.ByTypedIndex(ByNode, node) // It fails only for an unknown index.
	for _, pod := range pods {
		c.loop.Add(cache.MetaObjectToName(pod))
	}
}
