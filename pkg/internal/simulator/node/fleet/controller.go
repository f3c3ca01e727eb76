package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/drain"
)

const (
	fleetWorkers = 4
	// nodeWorkers is large so that etcd can put many writes in one fsync.
	nodeWorkers = 32
	// byFleet indexes nodes by the name of the fleet that made them.
	byFleet = "fleet"
)

// Settings are the same for all fleets.
type Settings struct {
	// Manages reports whether the simulator manages a node.
	Manages func(*metav1.ObjectMeta) bool
	// AllowVersionSkew admits any kubelet version.
	AllowVersionSkew bool
}

// Controller reconciles all fleets. One loop turns each fleet into a plan
// and writes its status, and another makes each node match the plan.
type Controller struct {
	client      kubernetes.Interface
	fleetClient *crd.NodeFleets
	drainer     *drain.Drainer
	settings    Settings

	informer            cache.SharedIndexInformer
	fleets              *workloop.Cache[*v1alpha1.NodeFleet]
	nodes               *workloop.Cache[*corev1.Node]
	nodeIndex           cache.TypedIndexer[*corev1.Node]
	fleetLoop, nodeLoop *workloop.Loop
	listed              []cache.DoneChecker

	mu     sync.Mutex
	states map[string]*state
}

// state is what the two loops share about one fleet's name.
type state struct {
	plan    *plan
	rollout rollout
	// blockers say, by index, why a node cannot be made or changed, and drains what its drain waits for.
	blockers, drains map[int]string
	// nextCount is the earliest time for counting the nodes again.
	nextCount time.Time
	// emptySince is when a deleted fleet was found to have no nodes left.
	emptySince time.Time
}

// NewController returns a Controller fed by an informer of all nodes, which the caller starts afterwards.
func NewController(client kubernetes.Interface, fleets *crd.NodeFleets, nodes coreinformers.NodeIndexInformer, drainer *drain.Drainer,
	settings Settings, logger *slog.Logger,
) (*Controller, error) {
	informer := fleets.NewInformer()
	c := &Controller{
		client:      client,
		fleetClient: fleets,
		drainer:     drainer,
		settings:    settings,
		informer:    informer,
		fleets:      workloop.NewCache[*v1alpha1.NodeFleet](informer.GetStore()),
		nodes:       workloop.NewCache[*corev1.Node](nodes.GetStore()),
		nodeIndex:   nodes.GetTypedIndexer(),
		states:      map[string]*state{},
	}
	err := nodes.AddTypedIndexers(coreinformers.NodeIndexers{byFleet: func(node *corev1.Node) ([]string, error) {
		if owner := ownerOf(node); owner != nil {
			return []string{owner.Name}, nil
		}
		return nil, nil
	}})
	if err != nil {
		return nil, fmt.Errorf("index nodes by fleet: %w", err)
	}
	nodeEvents, err := nodes.AddTypedEventHandler(workloop.Handler(c.nodeChanged))
	if err != nil {
		return nil, fmt.Errorf("watch nodes: %w", err)
	}
	fleetEvents, err := informer.AddTypedEventHandler(workloop.Handler(func(key workloop.Key, _, _ *v1alpha1.NodeFleet) { c.fleetLoop.Add(key) }))
	if err != nil {
		return nil, fmt.Errorf("watch fleets: %w", err)
	}
	podsListed, err := drainer.Subscribe(c.podChanged)
	if err != nil {
		return nil, err
	}
	c.listed = []cache.DoneChecker{nodeEvents.HasSyncedChecker(), fleetEvents.HasSyncedChecker(), podsListed}
	c.fleetLoop = workloop.New(logger, fleetWorkers, c.syncFleet)
	c.nodeLoop = workloop.New(logger, nodeWorkers, c.syncNode)
	return c, nil
}

// Run works until ctx ends. The cluster must serve NodeFleets.
func (c *Controller) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { c.informer.RunWithContext(ctx) })
	running.Go(func() { c.fleetLoop.Run(ctx, c.listed...) })
	running.Go(func() { c.nodeLoop.Run(ctx, c.listed...) })
	running.Wait()
}

// Progress is that of the work on the fleets' nodes.
func (c *Controller) Progress() workloop.Progress { return c.nodeLoop.Progress() }

func (c *Controller) queueFleet(name string) { c.fleetLoop.Add(workloop.Key{Name: name}) }

func (c *Controller) nodeChanged(key workloop.Key, before, after *corev1.Node) {
	fleet, _ := splitName(key.Name)
	if ownerOf(before) == nil && ownerOf(after) == nil && c.planOf(fleet) == nil {
		return
	}
	c.nodeLoop.Add(key)
	if before == nil || after == nil || isReady(before) != isReady(after) ||
		before.Annotations[recordAnnotation] != after.Annotations[recordAnnotation] ||
		!equality.Semantic.DeepEqual(before.OwnerReferences, after.OwnerReferences) {
		c.queueFleet(fleet)
	}
}

// podChanged syncs a pod's node if that may be waiting for the pod, or is gone.
func (c *Controller) podChanged(nodeName string) {
	if fleet, _ := splitName(nodeName); fleet == "" || c.planOf(fleet) == nil {
		return
	}
	key := workloop.Key{Name: nodeName}
	if node := c.nodes.Peek(key); node == nil || node.Spec.Unschedulable {
		c.nodeLoop.Add(key)
	}
}

func (c *Controller) planOf(fleet string) *plan {
	plan, _ := c.planAndRollout(fleet)
	return plan
}

// planAndRollout returns a plan together with the rollout that was chosen for it.
func (c *Controller) planAndRollout(fleet string) (*plan, rollout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := c.states[fleet]; state != nil {
		return state.plan, state.rollout
	}
	return nil, rollout{}
}
