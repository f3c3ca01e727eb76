package node

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	coreinformers "k8s.io/client-go/informers/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/events"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/stages"
)

// workers is large so that etcd can put many writes in one fsync, and so that
// the two writes of a new node keep pace with those who create nodes.
const workers = 96

// Rules is the part of rule.Controller that the Controller uses.
type Rules interface {
	Current() rule.Set
	Subscribe(changed func())
	Listed() cache.DoneChecker
	Report(node string, outcome rule.Outcome)
	Forget(node string)
}

// Controller reconciles the managed nodes. It watches all nodes, because the others use up addresses too.
type Controller struct {
	client         coreclient.NodeInterface
	scope          Scope
	share          *shard.Share
	planner        planner
	rules          Rules
	stages         *stages.Player
	warnings       *warnings
	warnOfConflict sync.Once
	managed        atomic.Int64
	logger         *slog.Logger
	store          cache.Store
	nodes          *workloop.Cache[*corev1.Node]
	loop           *workloop.Loop
	allocator      *allocator
	listed         cache.DoneChecker
	subscribers    []func(before, after Info)
	index          cache.TypedIndexer[*corev1.Node]
	workloads      workloads
	events         *events.Recorder
	// cordonChanged has the names of the nodes whose cordon has changed since their last sync.
	cordonChanged sync.Map
}

// NewController returns a Controller fed by informer, which the caller starts afterwards.
func NewController(client coreclient.CoreV1Interface, informer coreinformers.NodeIndexInformer, rules Rules, player *stages.Player,
	settings Settings, logger *slog.Logger,
) (*Controller, error) {
	c := &Controller{
		client:    client.Nodes(),
		scope:     settings.Scope,
		share:     settings.Share,
		rules:     rules,
		stages:    player,
		warnings:  newWarnings(client.Events(corev1.NamespaceDefault), logger),
		logger:    logger,
		store:     informer.GetStore(),
		nodes:     workloop.NewCache[*corev1.Node](informer.GetStore()),
		allocator: newAllocator(settings),
		index:     informer.GetTypedIndexer(),
		workloads: workloads{byNode: map[string]workload{}},
		events:    events.NewRecorder(client, time.Now, logger),
	}
	if err := informer.AddTypedIndexers(coreinformers.NodeIndexers{byMachineID: machineIDOf}); err != nil {
		return nil, fmt.Errorf("index nodes: %w", err)
	}
	c.planner = planner{settings: settings, allocate: c.allocator.allocate}
	registration, err := informer.AddTypedEventHandler(workloop.Handler(c.changed))
	if err != nil {
		return nil, fmt.Errorf("watch nodes: %w", err)
	}
	c.listed = registration.HasSyncedChecker()
	c.loop = workloop.New(logger, cmp.Or(settings.Workers, workers), c.sync)
	syncAll := func() { c.loop.AddAll(c.store) }
	rules.Subscribe(syncAll)
	player.Subscribe(syncAll)
	c.share.OnNodes(c.takeOver)
	return c, nil
}

// Run works until ctx ends. It writes nothing before it has seen all nodes, rules and stages.
func (c *Controller) Run(ctx context.Context) {
	c.loop.Run(ctx, c.listed, c.rules.Listed(), c.stages.Listed())
}

// Progress reports the state of the work queue.
func (c *Controller) Progress() workloop.Progress { return c.loop.Progress() }

// FirstPass is closed once every node that existed at the start has been synced.
func (c *Controller) FirstPass() <-chan struct{} { return c.loop.FirstPass() }

// Count returns the number of managed nodes.
func (c *Controller) Count() int { return int(c.managed.Load()) }

// Lookup returns the Info of a node, which is zero unless the node is managed.
func (c *Controller) Lookup(name string) Info {
	return c.scope.infoOf(c.nodes.Peek(workloop.Key{Name: name}))
}

// Cached returns a node as it was last seen, or nil. It must not be changed.
func (c *Controller) Cached(name string) *corev1.Node { return c.nodes.Peek(workloop.Key{Name: name}) }

// Subscribe has notify called whenever the Info of a node changes, from or to
// zero included. Subscribe before the informer starts. notify must not block.
func (c *Controller) Subscribe(notify func(before, after Info)) {
	c.subscribers = append(c.subscribers, notify)
}

// Listed is done once subscribers have been told of all nodes that existed at the start.
func (c *Controller) Listed() cache.DoneChecker { return c.listed }

// PodAddressWants lists the sources of addresses for a pod on node: the node's ranges and then,
// if it shares them or they overflow, the parts of the cluster's pool that belong to no node.
func (c *Controller) PodAddressWants(node Info) []ipam.Want { return c.allocator.podAddressWants(node) }

func (c *Controller) changed(key workloop.Key, before, after *corev1.Node) {
	if after != nil {
		c.allocator.observe(after)
	}
	// After a gap in the watch, a node that was recreated under the same name arrives as an update.
	if before != nil && (after == nil || after.UID != before.UID) {
		c.allocator.release(before)
		c.workloads.forget(key.Name)
		c.cordonChanged.Delete(key.Name)
	}
	c.noteCordon(before, after)
	if c.share == nil && c.planner.settings.endpointOverwritten(before, after) {
		c.warnOfConflict.Do(func() {
			c.logger.Warn("Another kwok manages the same nodes, so a pod address may be assigned twice; stop one, or give both --shard-group", "node", key.Name)
		})
		c.loop.AddAfter(key, conflictDelay)
	} else {
		c.loop.Add(key)
	}
	was, is := c.scope.infoOf(before), c.scope.infoOf(after)
	if is.Managed() && !was.Managed() {
		c.managed.Add(1)
	} else if was.Managed() && !is.Managed() {
		c.managed.Add(-1)
	}
	if !was.equal(is) {
		for _, notify := range c.subscribers {
			notify(was, is)
		}
	}
}

func (c *Controller) sync(ctx context.Context, key workloop.Key) (time.Duration, error) {
	node, err := c.nodes.Get(key)
	if err != nil {
		return 0, err
	}
	if !c.scope.contains(node) {
		c.rules.Forget(key.Name)
		c.warnings.forget(key.Name)
		c.stages.Forget(key)
		return 0, nil
	}
	rules := c.rules.Current()
	leave, ours := c.enter(node)
	if !ours {
		c.observeUnowned(node, rules)
		return 0, nil
	}
	defer leave()
	c.recordCordon(ctx, node)
	next, err := c.advance(ctx, node, rules)
	// A rule's labels or annotations may have taken the node out of scope.
	if err == nil && next.part == partSpec && c.scope.contains(next.node) && !c.leftLeader(node, next.node) {
		next, err = c.advance(ctx, next.node, rules)
	}
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		c.warnings.report(ctx, node, "WriteRefused", "The simulator cannot update this node", err)
	}
	if err != nil {
		return 0, err
	}
	c.rules.Report(key.Name, next.outcome)
	if next.invalid == nil && next.unmatched {
		c.warnings.report(ctx, next.node, stages.ReasonNoStage, "The node will not become Ready", stages.ErrNoStage)
	} else {
		c.warnings.report(ctx, next.node, "InvalidAnnotation", "Ignored", next.invalid)
	}
	if next.wake.IsZero() {
		return 0, nil
	}
	return max(time.Until(next.wake), time.Nanosecond), nil
}

// advance makes the next write, and returns the step with the updated node.
func (c *Controller) advance(ctx context.Context, node *corev1.Node, rules rule.Set) (step, error) {
	next, err := c.plan(ctx, node, rules)
	if err != nil {
		return step{}, err
	}
	switch next.part {
	case partMetadata, partSpec:
		wanted := next.node
		next.node, err = c.nodes.Update(ctx, wanted, c.client.Update)
		// kwok's ClusterRole may only write the status. A status update also stores annotations, and so the pod ranges.
		if apierrors.IsForbidden(err) && c.planner.settings.ExternalCluster && !next.retainted {
			next.node, err = c.nodes.Update(ctx, wanted, c.client.UpdateStatus)
		}
		if err != nil {
			return step{}, fmt.Errorf("update: %w", err)
		}
	case partStatus:
		if next.node, err = c.nodes.Update(ctx, next.node, c.client.UpdateStatus); err != nil {
			return step{}, fmt.Errorf("write status: %w", err)
		}
		c.record(ctx, node, statusEvents(node, next.node, c.planner.settings.Strict)...)
		if next.network.Problem != "" {
			c.logger.Warn("Node cannot become Ready", "name", node.Name, "problem", next.network.Problem)
		}
	}
	return next, nil
}
