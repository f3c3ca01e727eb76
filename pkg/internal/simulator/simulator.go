// Package simulator replaces the kubelets of a cluster: it keeps nodes Ready,
// renews their Leases and runs their pods, using only the Kubernetes API.
//
// The packages node, node/lease and pod each have pure functions that compute an object's wanted state
// at a given time, and a controller that writes the difference. Leases and pods see nodes only through
// node.Info, and nodes see rules only through rule.Set. This package connects the controllers.
package simulator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

// Status reports a Simulator's progress.
type Status struct {
	// Synced is true once the first full pass over all nodes and their Leases is done, and the default StorageClass made.
	Synced bool
	// Nodes is the number of managed nodes.
	Nodes int
	// LastSync is when a node or its Lease was last synced, or the full pass ended.
	LastSync time.Time
	// Replica is zero unless replicas share the nodes. Synced then also says that this one has its share.
	Replica Replica
}

// Simulator acts as the kubelet for the nodes of one cluster.
type Simulator struct {
	config      *rest.Config
	client      kubernetes.Interface
	metadata    metadata.Interface
	dynamic     dynamic.Interface
	custom      *crd.Client
	options     Options
	group       *shard.Group // nil without replicas
	started     atomic.Bool
	controllers atomic.Pointer[controllers]
}

// New returns a Simulator for the cluster at config. It sends no request.
func New(config *rest.Config, options Options) (*Simulator, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	options.NodeCIDRs, options.PodCIDRs = masked(options.NodeCIDRs), masked(options.PodCIDRs)
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}

	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	// The number of workers bounds the load.
	config.QPS, config.RateLimiter = -1, nil
	work, group := rest.CopyConfig(config), (*shard.Group)(nil)
	if options.Shards != (shard.Settings{}) {
		unfenced, err := kubernetes.NewForConfig(config)
		if err != nil {
			return nil, fmt.Errorf("make the replica's client: %w", err)
		}
		group = shard.NewGroup(listingClient{Interface: unfenced}, options.Shards, options.Logger.With("controller", "shard"))
		work.Wrap(group.Fence)
	}
	client, err := kubernetes.NewForConfig(work)
	if err != nil {
		return nil, fmt.Errorf("make the simulator's client: %w", err)
	}
	metadataClient, err := metadata.NewForConfig(work)
	if err != nil {
		return nil, fmt.Errorf("make the simulator's metadata client: %w", err)
	}
	dynamicClient, err := dynamic.NewForConfig(work)
	if err != nil {
		return nil, fmt.Errorf("make the simulator's dynamic client: %w", err)
	}
	custom, err := crd.NewClient(work)
	if err != nil {
		return nil, err
	}
	return &Simulator{
		config: config, client: listingClient{Interface: client}, metadata: metadataClient, dynamic: listingDynamicClient{Interface: dynamicClient}, custom: custom, options: options,
		group: group,
	}, nil
}

// Run blocks until ctx ends and all work has stopped, and then returns nil.
// It keeps running through any failure of the API server. It may be called
// once. A replica returns an error if it is not allowed to join its group.
func (s *Simulator) Run(ctx context.Context) error {
	if s.started.Swap(true) {
		return errors.New("a simulator runs only once")
	}
	// client-go logs to the context's logger.
	ctx = logr.NewContextWithSlogLogger(ctx, s.options.Logger)
	if s.group != nil {
		return s.runReplica(ctx)
	}
	controllers, err := s.build(nil)
	if err != nil {
		return err
	}
	controllers.run(ctx, s.install)
	return nil
}

func (s *Simulator) build(share *shard.Share) (*controllers, error) {
	controllers, err := newControllers(s.client, s.metadata, s.dynamic, s.custom, share, s.options)
	if err == nil {
		s.controllers.Store(controllers)
	}
	return controllers, err
}

// install tries until it succeeds or ctx ends.
func (s *Simulator) install(ctx context.Context) {
	if s.options.ExternalCluster {
		return
	}
	// A server that is starting refuses a few tries.
	const quietTries = 8
	tries := 0
	backoff := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Steps: 10}
	_ = backoff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := crd.Install(ctx, s.config, s.options.Kwok.FromAPI)
		if tries++; err != nil && ctx.Err() == nil && tries >= quietTries && tries&(tries-1) == 0 {
			s.options.Logger.Warn("Nodes wait for the custom resource definitions", "tries", tries, "err", err)
		}
		return err == nil, nil
	}) // It fails only when ctx ends.
}

// Status may be called at any time, from any goroutine.
func (s *Simulator) Status() Status {
	if controllers := s.controllers.Load(); controllers != nil {
		return controllers.status()
	}
	return Status{}
}

// Queues reports the state of the work queues, by name. It is empty until Run has made them.
func (s *Simulator) Queues() map[string]workloop.Progress {
	c := s.controllers.Load()
	if c == nil {
		return nil
	}
	queues := map[string]workloop.Progress{"node": c.nodes.Progress(), "pod": c.pods.Progress(), "fleet": c.fleets.Progress()}
	if c.leases != nil {
		queues["lease"] = c.leases.Progress()
	}
	return queues
}

// PodTimes tells when the pods made since Run began were seen created, scheduled and ready.
func (s *Simulator) PodTimes() []podtimes.Times {
	if controllers := s.controllers.Load(); controllers != nil {
		return controllers.clock.Times()
	}
	return nil
}

type listingClient struct {
	kubernetes.Interface
	workloop.NoWatchList
}

type listingDynamicClient struct {
	dynamic.Interface
	workloop.NoWatchList
}
