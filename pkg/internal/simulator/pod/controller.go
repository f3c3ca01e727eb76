package pod

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	coreinformers "k8s.io/client-go/informers/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/workloop"
)

const (
	// workers is large so that etcd can put many writes in one fsync.
	workers = 32
	// sandboxRetry is how often a waiting pod looks for an address. Looking costs no request.
	sandboxRetry = time.Second
	byNode       = "node"
)

// Nodes is what pods need of nodes. See node.Controller.
type Nodes interface {
	Lookup(name string) node.Info
	PodAddressWants(host node.Info) []ipam.Want
	Subscribe(notify func(before, after node.Info))
	Listed() cache.DoneChecker
}

// Controller starts, finishes and removes the pods bound to managed nodes.
type Controller struct {
	client    coreclient.PodsGetter
	nodes     Nodes
	index     cache.TypedIndexer[*corev1.Pod]
	pods      *workloop.Cache[*corev1.Pod]
	loop      *workloop.Loop
	addresses *ipam.Ledger
	listed    cache.DoneChecker
}

// NewController returns a Controller fed by informer, which must show all bound
// pods and which the caller starts afterwards.
func NewController(client coreclient.PodsGetter, informer coreinformers.PodIndexInformer, nodes Nodes, logger *slog.Logger) (*Controller, error) {
	c := &Controller{
		client:    client,
		nodes:     nodes,
		index:     informer.GetTypedIndexer(),
		pods:      workloop.NewCache[*corev1.Pod](informer.GetStore()),
		addresses: ipam.NewLedger(),
	}
	err := informer.AddTypedIndexers(coreinformers.PodIndexers{
		byNode: func(pod *corev1.Pod) ([]string, error) { return []string{pod.Spec.NodeName}, nil },
	})
	if err != nil {
		return nil, fmt.Errorf("index pods: %w", err)
	}
	registration, err := informer.AddTypedEventHandler(coreinformers.PodHandlerFuncs{
		AddFunc:    func(pod *corev1.Pod) { c.changed(cache.MetaObjectToName(pod), nil, pod) },
		UpdateFunc: func(before, after *corev1.Pod) { c.changed(cache.MetaObjectToName(after), before, after) },
		DeleteFunc: func(pod coreinformers.DeletedPod) { c.changed(pod.GetObjectName(), pod.OptionalObj, nil) },
	})
	if err != nil {
		return nil, fmt.Errorf("watch pods: %w", err)
	}
	nodes.Subscribe(c.nodeChanged)
	c.listed = registration.HasSyncedChecker()
	c.loop = workloop.New(logger, workers, c.sync)
	return c, nil
}

// Run works until ctx ends. It gives no address before it has seen all pods and nodes.
func (c *Controller) Run(ctx context.Context) { c.loop.Run(ctx, c.listed, c.nodes.Listed()) }

func (c *Controller) changed(key workloop.Key, before, after *corev1.Pod) {
	c.trackAddresses(before, after)
	c.loop.Add(key)
}

func (c *Controller) nodeChanged(_, after node.Info) {
	if !after.Managed() {
		return
	}
	pods, _ := c.index.ByTypedIndex(byNode, after.Name) // It fails only for an unknown index.
	for _, pod := range pods {
		c.loop.Add(cache.MetaObjectToName(pod))
	}
}

func (c *Controller) sync(ctx context.Context, key workloop.Key) (time.Duration, error) {
	pod, err := c.pods.Get(key)
	if pod == nil {
		return 0, err
	}
	host := c.nodes.Lookup(pod.Spec.NodeName)
	switch {
	case !host.Managed() || host.Silent:
		return 0, nil
	case pod.DeletionTimestamp != nil:
		return 0, c.remove(ctx, pod)
	case finished(pod) || !host.Ready:
		return 0, nil
	}
	sandbox, err := c.sandbox(pod, host)
	if err != nil {
		return 0, err
	}
	_, err = c.writeStatus(ctx, pod, sandbox)
	if sandbox.Problem != "" {
		return sandboxRetry, err
	}
	return 0, err
}

// remove ends the grace period of a deleted pod. One that finalizers will hold
// is stopped first, as their owners may wait for a terminal phase.
func (c *Controller) remove(ctx context.Context, pod *corev1.Pod) (err error) {
	if len(pod.Finalizers) > 0 {
		if pod, err = c.writeStatus(ctx, pod, Sandbox{}); err != nil {
			return err
		}
		if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 {
			return nil // The API server deletes it along with the last finalizer.
		}
	}
	if err := c.pods.Delete(ctx, pod, c.client.Pods(pod.Namespace).Delete); err != nil {
		return fmt.Errorf("delete: %w", err)
	}
	return nil
}

// writeStatus writes the next status of pod if that differs, and returns the pod as it then is.
func (c *Controller) writeStatus(ctx context.Context, pod *corev1.Pod, sandbox Sandbox) (*corev1.Pod, error) {
	wanted := *pod
	wanted.Status = Status(pod, sandbox, time.Now())
	if equality.Semantic.DeepEqual(&wanted.Status, &pod.Status) {
		return pod, nil
	}
	written, err := c.pods.Update(ctx, &wanted, c.client.Pods(pod.Namespace).UpdateStatus)
	if err != nil {
		return nil, fmt.Errorf("write status: %w", err)
	}
	return written, nil
}
