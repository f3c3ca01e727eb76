package loadbalancer

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/stages"
)

// Controller writes the ingress of every LoadBalancer Service that has no loadBalancerClass.
type Controller struct {
	client    coreclient.ServicesGetter
	addresses addresses
	stages    *stages.Player
	services  *workloop.Cache[*corev1.Service]
	loop      *workloop.Loop
	listed    cache.DoneChecker
}

// NewController returns a Controller fed by an informer of Services, which the
// caller starts afterwards. It chooses no address in the cluster's ranges.
func NewController(client coreclient.ServicesGetter, informer cache.TypedSharedIndexInformer[*corev1.Service], player *stages.Player, cluster []netip.Prefix, logger *slog.Logger) (*Controller, error) {
	c := &Controller{client: client, addresses: newAddresses(cluster), stages: player, services: workloop.NewCache[*corev1.Service](informer.GetStore())}
	registration, err := informer.AddTypedEventHandler(workloop.Handler(c.changed))
	if err != nil {
		return nil, fmt.Errorf("watch services: %w", err)
	}
	c.listed = registration.HasSyncedChecker()
	c.loop = workloop.New(logger, 1, c.sync)
	player.Subscribe(func() { c.loop.AddAll(informer.GetStore()) })
	return c, nil
}

func (c *Controller) changed(key workloop.Key, before, after *corev1.Service) {
	c.addresses.track(before, after)
	c.loop.Add(key)
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) { c.loop.Run(ctx, c.listed, c.stages.Listed()) }

func (c *Controller) sync(ctx context.Context, key workloop.Key) (time.Duration, error) {
	service, err := c.services.Get(key)
	if err != nil || service != nil && c.stages.Handles(service) {
		return 0, err
	}
	status, err := c.addresses.wanted(key, service)
	if err != nil || service == nil || equality.Semantic.DeepEqual(status, service.Status) {
		return 0, err
	}
	service = service.DeepCopy()
	service.Status = status
	_, err = c.services.Update(ctx, service, c.client.Services(key.Namespace).UpdateStatus)
	return 0, err
}
