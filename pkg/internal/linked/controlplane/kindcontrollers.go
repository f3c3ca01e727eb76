package controlplane

import (
	"context"
	"sync"
	"time"

	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/cmd/kube-controller-manager/app"
	"k8s.io/kubernetes/cmd/kube-controller-manager/names"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
	"k8s.io/kubernetes/pkg/controller/resourcequota"
	quotainstall "k8s.io/kubernetes/pkg/quota/v1/install"

	"github.com/kwokctl/kwokctl/pkg/internal/linked/virtualtime"
)

// kindController is one of upstream's controllers that watch every kind. Upstream's wiring
// has them learn of a new one every 30 seconds, which is longer than many a test's cluster lives.
type kindController struct {
	name       string
	kinds      kindWatcher
	work, sync func(context.Context)
}

func (c kindController) Name() string { return c.name }

func (c kindController) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { c.work(ctx) })
	c.kinds.restartOnChange(ctx, c.sync)
	running.Wait()
}

func watchKindsAs(shared app.ControllerContext, account string) (kindWatcher, error) {
	client, err := shared.ClientBuilder.DiscoveryClient(account)
	if err != nil {
		return kindWatcher{}, err
	}
	return newKindWatcher(shared.ObjectOrMetadataInformerFactory, client)
}

// kindsPeriod is the period of the controllers' own passes.
func (h *Host) kindsPeriod() time.Duration {
	if h.virtual != nil {
		return virtualtime.KindsPeriod
	}
	return upstreamKindsPeriod
}

func (h *Host) newGarbageCollector(ctx context.Context, shared app.ControllerContext) (app.Controller, error) {
	const account = "generic-garbage-collector"
	kinds, err := watchKindsAs(shared, account)
	if err != nil {
		return nil, err
	}
	deleting := shared.ClientBuilder.ConfigOrDie(account)
	deleting.QPS *= 2 // As upstream has it, since a deletion is two calls.
	objects, err := metadata.NewForConfig(deleting)
	if err != nil {
		return nil, err
	}
	collector, err := garbagecollector.NewComposedGarbageCollector(ctx, shared.ClientBuilder.ClientOrDie(account), objects, shared.RESTMapper, shared.GraphBuilder)
	workers := int(shared.ComponentConfig.GarbageCollectorController.ConcurrentGCSyncs)
	return kindController{
		name: names.GarbageCollectorController, kinds: kinds,
		work: func(ctx context.Context) { collector.Run(ctx, workers, upstreamKindsPeriod) },
		sync: func(ctx context.Context) { collector.Sync(ctx, kinds.discovery, h.kindsPeriod()) },
	}, err
}

func (h *Host) newQuotaController(ctx context.Context, shared app.ControllerContext) (app.Controller, error) {
	const account = "resourcequota-controller"
	kinds, err := watchKindsAs(shared, account)
	if err != nil {
		return nil, err
	}
	builtIn, err := quotainstall.NewQuotaConfigurationForControllers(generic.ListerFuncForResourceFunc(shared.InformerFactory.ForResource), shared.InformerFactory)
	if err != nil {
		return nil, err
	}
	settings, namespaced := shared.ComponentConfig.ResourceQuotaController, kinds.discovery.ServerPreferredNamespacedResources
	quotas := shared.InformerFactory.Core().V1().ResourceQuotas()
	registry := &recountingRegistry{Registry: generic.NewRegistry(builtIn.Evaluators()), SharedIndexInformer: quotas.Informer()}
	counter, err := resourcequota.NewController(ctx, &resourcequota.ControllerOptions{
		Registry:                  registry,
		ResourceQuotaInformer:     quotaInformer{quotas, registry},
		QuotaClient:               shared.ClientBuilder.ClientOrDie(account).CoreV1(),
		DiscoveryFunc:             namespaced,
		IgnoredResourcesFunc:      builtIn.IgnoredResources,
		UpdateFilter:              quotainstall.DefaultUpdateFilter(),
		InformerFactory:           shared.ObjectOrMetadataInformerFactory,
		InformersStarted:          shared.InformersStarted,
		ResyncPeriod:              controller.StaticResyncPeriodFunc(settings.ResourceQuotaSyncPeriod.Duration),
		ReplenishmentResyncPeriod: shared.ResyncPeriod,
	})
	if h.virtual != nil {
		namespaced = virtualtime.SyncedKinds(ctx, shared, namespaced, builtIn.IgnoredResources())
	}
	return kindController{
		name: names.ResourceQuotaController, kinds: kinds,
		work: func(ctx context.Context) { counter.Run(ctx, int(settings.ConcurrentResourceQuotaSyncs)) },
		sync: func(ctx context.Context) { counter.Sync(ctx, namespaced, h.kindsPeriod()) },
	}, err
}

// recountingRegistry has every quota counted again when the controller learns of a kind. One that
// came with its CRD would otherwise refuse that kind until the next full count, minutes later.
// The controller's queue is private, so this also wraps the informer, to capture the handler that feeds it.
type recountingRegistry struct {
	quota.Registry
	cache.SharedIndexInformer
	handler cache.ResourceEventHandler
}

func (r *recountingRegistry) AddEventHandlerWithResyncPeriod(handler cache.ResourceEventHandler, period time.Duration) (cache.ResourceEventHandlerRegistration, error) {
	r.handler = handler
	return r.SharedIndexInformer.AddEventHandlerWithResyncPeriod(handler, period)
}

func (r *recountingRegistry) Add(evaluator quota.Evaluator) {
	r.Registry.Add(evaluator)
	for _, object := range r.GetStore().List() {
		r.handler.OnAdd(object, false)
	}
}

type quotaInformer struct {
	coreinformers.ResourceQuotaInformer
	informer cache.SharedIndexInformer
}

func (i quotaInformer) Informer() cache.SharedIndexInformer { return i.informer }
