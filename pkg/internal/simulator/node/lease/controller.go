package lease

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/heartbeat"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

const (
	// On a busy machine a write takes a fifth of a second, and 10,000 nodes need up to 400 a second.
	workers = 96
	// renewalsPerLease is the kubelet's: three may be missed before a Lease expires.
	renewalsPerLease = 4
)

// Nodes is the part of node.Controller that the Controller uses.
type Nodes interface {
	Lookup(name string) node.Info
	Subscribe(notify func(before, after node.Info))
	Listed() cache.DoneChecker
}

// Timing says how often nodes show that they are alive.
type Timing struct {
	// Duration is the life of a Lease, which is renewed every quarter of it.
	Duration time.Duration
	// MaxInterval, unless zero, is the maximum time between a node's heartbeats.
	MaxInterval time.Duration
	// Together renews all Leases at once.
	Together bool
	// Relay, unless nil, can stand in for the extra heartbeats that MaxInterval requires.
	Relay *heartbeat.Relay
}

func (t Timing) interval() time.Duration {
	return min(t.Duration/renewalsPerLease, cmp.Or(t.MaxInterval, t.Duration))
}

// Controller keeps a fresh Lease for every managed node. It has a queue and
// workers of its own, so a renewal never waits behind node or pod work.
type Controller struct {
	client coordinationclient.LeaseInterface
	nodes  Nodes
	share  *shard.Share
	timing Timing
	leases *workloop.Cache[*coordinationv1.Lease]
	loop   *workloop.Loop
	listed cache.DoneChecker
	// goingSilent holds the names of the nodes whose outage has just begun.
	goingSilent sync.Map
	// failing holds the names of those whose last write failed.
	failing sync.Map
}

// NewController returns a Controller fed by informer, which the caller starts
// afterwards. Both client and informer are for the namespace kube-node-lease.
func NewController(client coordinationclient.LeaseInterface, informer coordinationinformers.LeaseIndexInformer, nodes Nodes,
	share *shard.Share, timing Timing, logger *slog.Logger,
) (*Controller, error) {
	c := &Controller{
		client: client,
		nodes:  nodes,
		share:  share,
		timing: timing,
		leases: workloop.NewCache[*coordinationv1.Lease](informer.GetStore()),
	}
	// Every sync is a heartbeat, so only events that need one immediately add a key.
	registration, err := informer.AddTypedEventHandler(coordinationinformers.LeaseHandlerFuncs{
		DeleteFunc: func(lease coordinationinformers.DeletedLease) { c.loop.Add(lease.GetObjectName()) },
	})
	if err != nil {
		return nil, fmt.Errorf("watch leases: %w", err)
	}
	nodes.Subscribe(func(before, after node.Info) {
		if !after.Managed() || after.UID == before.UID && after.Silent == before.Silent {
			return
		}
		if after.UID == before.UID && after.Silent {
			// Renew one last time, so that the grace period starts at the outage, as it nearly does for a real kubelet.
			c.goingSilent.Store(after.Name, true)
		}
		c.loop.Add(workloop.Key{Namespace: corev1.NamespaceNodeLease, Name: after.Name})
	})
	c.listed = registration.HasSyncedChecker()
	c.loop = workloop.New(logger, workers, c.sync)
	return c, nil
}

// SetWorkers replaces the default number of workers, unless count is 0. It must precede Run.
func (c *Controller) SetWorkers(count int) { c.loop.SetWorkers(count) }

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	c.timing.Relay.Answer(ctx, c.alive)
	c.loop.Run(ctx, c.listed, c.nodes.Listed())
}

// alive reports whether a node's Lease is being renewed, however late. A node whose writes are refused is not, as in a real cluster.
func (c *Controller) alive(name string) bool {
	leave, ours := c.share.EnterNode(name)
	if !ours {
		return false
	}
	defer leave()
	_, failing := c.failing.Load(name)
	owner := c.nodes.Lookup(name)
	return owner.Managed() && !owner.Silent && !failing
}

// Progress tells how far the Controller has come.
func (c *Controller) Progress() workloop.Progress { return c.loop.Progress() }

func (c *Controller) sync(ctx context.Context, key workloop.Key) (time.Duration, error) {
	_, isLast := c.goingSilent.LoadAndDelete(key.Name)
	owner := c.nodes.Lookup(key.Name)
	if !owner.Managed() {
		c.failing.Delete(key.Name)
		return 0, nil // The garbage collector removes the Lease of a deleted node.
	}
	if owner.Silent && !isLast {
		return 0, nil
	}
	leave, ours := c.share.EnterNode(key.Name)
	if !ours {
		return 0, nil
	}
	defer leave()
	var err error
	if cached := c.leases.Peek(key); isLast || !c.timing.Relay.Listening() || !c.timing.canWait(cached, owner, time.Now()) {
		err = c.write(ctx, key, cached, owner)
	}
	if err != nil {
		c.failing.Store(key.Name, true)
	} else {
		c.failing.Delete(key.Name)
	}
	now := time.Now()
	return workloop.Slots{Period: c.timing.interval(), Together: c.timing.Together}.Next(key.Name, now).Sub(now), err
}

// canWait reports whether a node's Lease needs no renewal before the next heartbeat.
func (t Timing) canWait(lease *coordinationv1.Lease, owner node.Info, now time.Time) bool {
	if lease == nil || lease.Spec.RenewTime == nil || ptr.Deref(lease.Spec.HolderIdentity, "") != owner.Name ||
		len(lease.OwnerReferences) != 1 || lease.OwnerReferences[0].UID != owner.UID {
		return false
	}
	// Half an interval allows for heartbeats that are a little early or late.
	age := now.Sub(lease.Spec.RenewTime.Time)
	return t.interval() < t.Duration/renewalsPerLease && age >= 0 && age+t.interval()/2 < t.Duration/renewalsPerLease
}

func (c *Controller) write(ctx context.Context, key workloop.Key, cached *coordinationv1.Lease, owner node.Info) error {
	err := c.renew(ctx, cached, owner)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		// A renewal cannot wait for a lagging watch.
		var current *coordinationv1.Lease
		if current, err = c.client.Get(ctx, key.Name, metav1.GetOptions{}); err == nil {
			err = c.renew(ctx, current, owner)
		} else if apierrors.IsNotFound(err) {
			err = c.renew(ctx, nil, owner)
		}
	}
	return err
}

func (c *Controller) renew(ctx context.Context, current *coordinationv1.Lease, owner node.Info) (err error) {
	lease := Renewed(current, owner, c.timing.Duration, time.Now())
	if current == nil {
		_, err = c.client.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		_, err = c.client.Update(ctx, lease, metav1.UpdateOptions{})
	}
	return err
}
