package device

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	coreinformers "k8s.io/client-go/informers/core/v1"
	resourceinformers "k8s.io/client-go/informers/resource/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

// NotServed says why a cluster can have no devices.
const NotServed = "devices need resource.k8s.io/v1, which this cluster does not serve: use Kubernetes 1.34 or newer, or an extended resource in capacity"

const (
	workers = 16
	// byNode and byDriver index slices.
	byNode, byDriver = "node", "driver"
)

// Served tells whether a cluster can have devices.
func Served(ctx context.Context, server discovery.DiscoveryInterfaceWithContext) (bool, error) {
	_, err := server.ServerResourcesForGroupVersionWithContext(ctx, resourcev1.SchemeGroupVersion.String())
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("ask whether %s is served: %w", resourcev1.SchemeGroupVersion, err)
	}
	return err == nil, nil
}

// Controller reconciles the ResourceSlices of all managed nodes, and their
// DeviceClasses. It starts no watch and no workers until there are devices.
type Controller struct {
	client kubernetes.Interface
	scope  func(*metav1.ObjectMeta) bool
	share  *shard.Share
	logger *slog.Logger

	nodes               *workloop.Cache[*corev1.Node]
	nodeNames           func() []string
	slices              resourceinformers.ResourceSliceIndexInformer
	classes             resourceinformers.DeviceClassIndexInformer
	nodeLoop, classLoop *workloop.Loop
	listed              []cache.DoneChecker

	// needed is closed, by need, once a managed node has devices.
	needed chan struct{}
	need   func()
}

// NewController returns a Controller fed by an informer of nodes, which the
// caller starts afterwards. scope reports whether the simulator manages a node.
func NewController(client kubernetes.Interface, nodes coreinformers.NodeIndexInformer, scope func(*metav1.ObjectMeta) bool,
	share *shard.Share, logger *slog.Logger,
) (*Controller, error) {
	c := &Controller{
		client:    client,
		scope:     scope,
		share:     share,
		logger:    logger,
		nodes:     workloop.NewCache[*corev1.Node](nodes.GetStore()),
		nodeNames: nodes.GetStore().ListKeys,
		slices: resourceinformers.NewTypedFilteredResourceSliceInformer(client, 0, resourceinformers.ResourceSliceIndexers{
			byNode:   func(slice *resourcev1.ResourceSlice) ([]string, error) { return []string{nodeOf(slice)}, nil },
			byDriver: func(slice *resourcev1.ResourceSlice) ([]string, error) { return []string{slice.Spec.Driver}, nil },
		}, func(options *metav1.ListOptions) { options.LabelSelector = publishedLabel }),
		classes: resourceinformers.NewTypedDeviceClassInformer(client, 0, nil),
		needed:  make(chan struct{}),
	}
	c.need = sync.OnceFunc(func() { close(c.needed) })
	nodeEvents, err := nodes.AddTypedEventHandler(workloop.Handler(c.nodeChanged))
	if err != nil {
		return nil, fmt.Errorf("watch nodes: %w", err)
	}
	sliceEvents, err := c.slices.AddTypedEventHandler(resourceinformers.ResourceSliceHandlerFuncs{
		AddFunc:    c.sliceChanged,
		UpdateFunc: func(_, slice *resourcev1.ResourceSlice) { c.sliceChanged(slice) },
		DeleteFunc: func(slice resourceinformers.DeletedResourceSlice) { c.sliceChanged(slice.OptionalObj) },
	})
	if err != nil {
		return nil, fmt.Errorf("watch resource slices: %w", err)
	}
	classEvents, err := c.classes.AddTypedEventHandler(resourceinformers.DeviceClassHandlerFuncs{
		DeleteFunc: func(class resourceinformers.DeletedDeviceClass) { c.classLoop.Add(workloop.Key{Name: class.GetName()}) },
	})
	if err != nil {
		return nil, fmt.Errorf("watch device classes: %w", err)
	}
	c.listed = []cache.DoneChecker{nodeEvents.HasSyncedChecker(), sliceEvents.HasSyncedChecker(), classEvents.HasSyncedChecker()}
	c.nodeLoop = workloop.New(logger, workers, c.syncNode)
	c.classLoop = workloop.New(logger, 1, c.syncClass)
	share.OnNodes(c.takeOver)
	return c, nil
}

func (c *Controller) takeOver(gained func(node string) bool) {
	for _, name := range c.slices.GetIndexer().ListIndexFuncValues(byNode) {
		if name != "" && gained(name) {
			c.nodeLoop.Add(workloop.Key{Name: name})
		}
	}
	for _, name := range c.nodeNames() {
		if key := (workloop.Key{Name: name}); gained(name) {
			c.nodeChanged(key, nil, c.nodes.Peek(key))
		}
	}
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { c.nodeLoop.Run(ctx, c.listed...) })
	running.Go(func() { c.classLoop.Run(ctx, c.listed...) })
	if c.awaitWork(ctx) {
		running.Go(func() { c.slices.RunWithContext(ctx) })
		running.Go(func() { c.classes.RunWithContext(ctx) })
	}
	running.Wait()
}

// awaitWork returns true once a node has devices, or at once if an earlier
// simulator left slices. It returns false if there will be no work.
func (c *Controller) awaitWork(ctx context.Context) bool {
	var left *resourcev1.ResourceSliceList
	var err error
	failures := 0
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 7}
	if backoff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		left, err = c.client.ResourceV1().ResourceSlices().List(ctx, metav1.ListOptions{LabelSelector: publishedLabel, Limit: 1})
		if failures++; err != nil && failures == backoff.Steps {
			c.logger.Warn("Devices wait until resource slices can be listed", "err", err)
		}
		return err == nil || apierrors.IsNotFound(err), nil
	}) != nil {
		return false
	}
	if err == nil && len(left.Items) > 0 {
		return true
	}
	select {
	case <-ctx.Done():
		return false
	case <-c.needed:
		if err != nil {
			c.logger.Warn("No devices are published", "problem", NotServed)
		}
		return err == nil
	}
}

func (c *Controller) manages(node *corev1.Node) bool { return c.scope(&node.ObjectMeta) }

func (c *Controller) nodeChanged(key workloop.Key, before, after *corev1.Node) {
	was, is := annotationsOf(before), annotationsOf(after)
	// A node that becomes managed may have leftover slices to delete.
	if len(was)+len(is) == 0 {
		if left, _ := c.slices.GetIndexer().IndexKeys(byNode, key.Name); len(left) == 0 {
			return
		}
	}
	if before != nil && after != nil && before.UID == after.UID && maps.Equal(was, is) && c.manages(before) == c.manages(after) {
		return
	}
	if len(is) > 0 && c.manages(after) {
		c.need()
	}
	c.nodeLoop.Add(key)
}

func (c *Controller) sliceChanged(slice *resourcev1.ResourceSlice) {
	if slice != nil && nodeOf(slice) != "" {
		c.nodeLoop.Add(workloop.Key{Name: nodeOf(slice)})
		c.classLoop.Add(workloop.Key{Name: slice.Spec.Driver})
	}
}

func nodeOf(slice *resourcev1.ResourceSlice) string { return ptr.Deref(slice.Spec.NodeName, "") }
