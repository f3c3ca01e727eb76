package node

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/workloop"
)

const (
	// workers is large so that etcd can put many writes in one fsync.
	workers = 32
	// fullPoolRetry is how often a node looks for an address or range that was not to be had.
	fullPoolRetry = time.Second
)

// Controller keeps the labels, pod ranges and status of all nodes.
type Controller struct {
	client      coreclient.NodeInterface
	settings    Settings
	logger      *slog.Logger
	store       cache.Store
	nodes       *workloop.Cache[*corev1.Node]
	loop        *workloop.Loop
	allocator   *allocator
	listed      cache.DoneChecker
	subscribers []func(before, after Info)
}

// NewController returns a Controller fed by informer, which the caller starts afterwards.
func NewController(client coreclient.NodeInterface, informer coreinformers.NodeIndexInformer, settings Settings, logger *slog.Logger) (*Controller, error) {
	c := &Controller{
		client:    client,
		settings:  settings,
		logger:    logger,
		store:     informer.GetStore(),
		nodes:     workloop.NewCache[*corev1.Node](informer.GetStore()),
		allocator: newAllocator(settings),
	}
	registration, err := informer.AddTypedEventHandler(coreinformers.NodeHandlerFuncs{
		AddFunc:    func(node *corev1.Node) { c.changed(node.Name, nil, node) },
		UpdateFunc: func(before, after *corev1.Node) { c.changed(after.Name, before, after) },
		DeleteFunc: func(node coreinformers.DeletedNode) { c.changed(node.GetName(), node.OptionalObj, nil) },
	})
	if err != nil {
		return nil, fmt.Errorf("watch nodes: %w", err)
	}
	c.listed = registration.HasSyncedChecker()
	c.loop = workloop.New(logger, workers, c.sync)
	return c, nil
}

// Run works until ctx ends. It allocates nothing before it has seen all nodes.
func (c *Controller) Run(ctx context.Context) { c.loop.Run(ctx, c.listed) }

// Progress tells how far the Controller has come.
func (c *Controller) Progress() workloop.Progress { return c.loop.Progress() }

// Count returns the number of managed nodes.
func (c *Controller) Count() int { return len(c.store.ListKeys()) }

// Lookup returns the Info of a node, which is zero unless the node is managed.
func (c *Controller) Lookup(name string) Info { return infoOf(c.nodes.Peek(workloop.Key{Name: name})) }

// Subscribe has notify called whenever the Info of a node changes, from or to
// zero included. Subscribe before the informer starts. notify must not block.
func (c *Controller) Subscribe(notify func(before, after Info)) {
	c.subscribers = append(c.subscribers, notify)
}

// Listed is done once subscribers have been told of all nodes that existed at the start.
func (c *Controller) Listed() cache.DoneChecker { return c.listed }

// PodAddressWants says where a pod on node takes its addresses from: the node's
// ranges and then, if the node shares them or is boundless, the parts of the
// cluster's pool that belong to no node.
func (c *Controller) PodAddressWants(node Info) []ipam.Want { return c.allocator.podAddressWants(node) }

func (c *Controller) changed(name string, before, after *corev1.Node) {
	if after != nil {
		c.allocator.observe(after)
	}
	// After a gap in the watch, a node made anew under its name arrives as an update.
	if before != nil && (after == nil || after.UID != before.UID) {
		c.allocator.release(before)
	}
	c.loop.Add(workloop.Key{Name: name})
	if was, is := infoOf(before), infoOf(after); !was.equal(is) {
		for _, notify := range c.subscribers {
			notify(was, is)
		}
	}
}

func (c *Controller) sync(ctx context.Context, key workloop.Key) (time.Duration, error) {
	node, err := c.nodes.Get(key)
	if node == nil {
		return 0, err
	}
	network, ranges, err := c.allocator.allocate(node)
	if err != nil {
		return 0, workloop.ErrBehind // The event handler has yet to see this node, or has seen it go.
	}
	if len(ranges) > 0 {
		if node, err = c.nodes.Update(ctx, withoutArrivalTaint(withPodRanges(node, ranges)), c.client.Update); err != nil {
			return 0, fmt.Errorf("set pod ranges: %w", err)
		}
	}
	now := time.Now()
	if wanted := Wanted(node, c.settings, network, now); wanted != nil {
		// The status subresource takes labels too.
		if _, err = c.nodes.Update(ctx, wanted, c.client.UpdateStatus); err != nil {
			return 0, fmt.Errorf("write status: %w", err)
		}
		if network.Problem != "" {
			c.logger.Warn("Node cannot become Ready", "name", node.Name, "problem", network.Problem)
		}
		node = wanted
	}
	again := NextHeartbeat(node, c.settings.StatusPeriod, now).Sub(now)
	if network.Problem != "" {
		again = min(again, fullPoolRetry)
	}
	return again, nil
}

func withPodRanges(node *corev1.Node, ranges []netip.Prefix) *corev1.Node {
	changed := *node
	changed.Spec.PodCIDRs = make([]string, len(ranges))
	for i, prefix := range ranges {
		changed.Spec.PodCIDRs[i] = prefix.String()
	}
	changed.Spec.PodCIDR = changed.Spec.PodCIDRs[0]
	return &changed
}

// withoutArrivalTaint saves a new node a read and a write. Admission gives every
// node this taint, and the node-lifecycle controller takes it off one that
// reports no Ready condition yet, as this does in a write that is made anyway.
func withoutArrivalTaint(node *corev1.Node) *corev1.Node {
	if findCondition(&node.Status, corev1.NodeReady) != nil {
		return node
	}
	changed := *node
	changed.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeNotReady && taint.Effect == corev1.TaintEffectNoSchedule
	})
	return &changed
}
