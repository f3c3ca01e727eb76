package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apiserver/pkg/server/healthz"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/keyutil"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-controller-manager/app"
	"k8s.io/kubernetes/cmd/kube-controller-manager/app/options"
	"k8s.io/kubernetes/cmd/kube-controller-manager/names"
	serviceaccountcontroller "k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/serviceaccount"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/labelindex"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/virtualtime"
)

func controllerManagerFlags(manager *options.KubeControllerManagerOptions) cliflag.NamedFlagSets {
	return manager.Flags(app.KnownControllers(), app.ControllersDisabledByDefault(), app.ControllerAliases())
}

// runControllerManager does what upstream's Run does without leader election
// or a listener, but with in-process clients, which Run has no room for.
func (h *Host) runControllerManager(ctx context.Context, args []string, log io.Writer, started func(Health)) error {
	manager, err := options.NewKubeControllerManagerOptions()
	if err != nil {
		return err
	}
	manager.SecureServing.BindPort = 0
	if err := h.parseFlags(componentname.KubeControllerManager, func() cliflag.NamedFlagSets { return controllerManagerFlags(manager) }, args); err != nil {
		return err
	}
	ctx = withLog(ctx, log, int(manager.Logs.Verbosity))
	klog.FromContext(ctx).Info("Starting embedded in the cluster's daemon", "version", version.Kubernetes)
	settings, err := manager.Config(ctx, app.KnownControllers(), app.ControllersDisabledByDefault(), app.ControllerAliases())
	if err != nil {
		return err
	}
	defer settings.EventBroadcaster.Shutdown()

	root, err := newControllerClients(h.apiServer.Load(), settings.Kubeconfig)
	if err != nil {
		return err
	}
	client, err := root.Client(options.KubeControllerManagerUserAgent)
	if err != nil {
		return err
	}
	perController := root
	if settings.ComponentConfig.KubeCloudShared.UseServiceAccountCredentials {
		perController = root.asServiceAccounts(client)
	}
	settings.EventBroadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: client.CoreV1().Events("")})

	shared, err := app.CreateControllerContext(ctx, settings.Complete(), root, perController)
	if err != nil {
		return err
	}
	if err := h.shareObjects(shared.InformerFactory, root.ConfigOrDie("shared-informers")); err != nil {
		return err
	}
	if h.virtual != nil {
		virtualtime.WithoutFlexVolumes(&shared)
		virtualtime.EndGracePeriodsOnTime(&shared)
	}
	var checks controllerChecks
	controllers, err := h.buildControllers(ctx, shared, root, &checks)
	if err != nil {
		return err
	}

	shared.InformerFactory.StartWithContext(ctx) // Its failures then go to this component's log.
	shared.ObjectOrMetadataInformerFactory.Start(ctx.Done())
	close(shared.InformersStarted)
	// Each controller would otherwise poll for its caches every 100 ms.
	shared.InformerFactory.WaitForCacheSync(ctx.Done())
	if perController.accounts != nil {
		go perController.accounts.createAll(ctx)
	}
	started(checks.run)

	if !app.RunControllers(ctx, shared, controllers, app.ControllerStartJitter, settings.ControllerShutdownTimeout) {
		return errors.New("some controllers did not stop in time")
	}
	<-ctx.Done() // RunControllers returns at once when none is enabled.
	return nil
}

// buildControllers builds the enabled controllers, a few of them with wiring of our own.
func (h *Host) buildControllers(ctx context.Context, shared app.ControllerContext, root *controllerClients, checks *controllerChecks) ([]app.Controller, error) {
	ours := map[string]func(context.Context, app.ControllerContext) (app.Controller, error){
		names.ResourceQuotaController: h.newQuotaController,
		// Its exported descriptor has no clients.
		names.ServiceAccountTokenController: func(ctx context.Context, shared app.ControllerContext) (app.Controller, error) {
			return newTokenController(ctx, shared, root)
		},
	}
	if shared.ComponentConfig.GarbageCollectorController.EnableGarbageCollector {
		ours[names.GarbageCollectorController] = h.newGarbageCollector
	}
	// On a virtual clock, upstream's waits cost nothing.
	if h.fastPaths && h.virtual == nil {
		ours[names.NamespaceController] = h.newNamespaceController
	}
	if h.virtual != nil {
		ours[names.CertificateSigningRequestSigningController] = virtualtime.NewSigners
	}
	descriptors := app.NewControllerDescriptors()
	var controllers []app.Controller
	for name, build := range ours {
		if shared.IsControllerEnabled(descriptors[name]) {
			built, err := build(klog.NewContext(ctx, klog.FromContext(ctx).WithName(name)), shared)
			if err != nil {
				return nil, fmt.Errorf("build %s: %w", name, err)
			}
			controllers = append(controllers, built)
		}
		delete(descriptors, name)
	}
	if h.fastPaths {
		// The Job controller lists the pods of each Job that has finished or is deleted.
		var err error
		if shared.InformerFactory, err = labelindex.Factory(shared.InformerFactory, batchv1.ControllerUidLabel); err != nil {
			return nil, err
		}
		batched, err := h.buildBatched(ctx, shared, descriptors, checks)
		if err != nil {
			return nil, err
		}
		controllers = append(controllers, batched...)
	}
	upstream, err := app.BuildControllers(ctx, shared, descriptors, nil, checks)
	return append(controllers, upstream...), err
}

// controllerChecks collects the controllers' own health checks.
type controllerChecks []healthz.HealthChecker

func (c *controllerChecks) AddHealthChecker(checks ...healthz.HealthChecker) {
	*c = append(*c, checks...)
}

func (c controllerChecks) run(ctx context.Context) error {
	request := (&http.Request{}).WithContext(ctx)
	for _, check := range c {
		if err := check.Check(request); err != nil {
			return fmt.Errorf("%s: %w", check.Name(), err)
		}
	}
	return nil
}

// workerController is one of upstream's controllers whose Run takes a number of workers.
type workerController struct {
	name    string
	run     func(ctx context.Context, workers int)
	workers int
}

func (c workerController) Name() string { return c.name }

func (c workerController) Run(ctx context.Context) { c.run(ctx, c.workers) }

// newTokenController returns the one that fills in Secrets of type kubernetes.io/service-account-token.
func newTokenController(ctx context.Context, shared app.ControllerContext, clients *controllerClients) (app.Controller, error) {
	settings := shared.ComponentConfig.SAController
	key, err := keyutil.PrivateKeyFromFile(settings.ServiceAccountKeyFile)
	if err != nil {
		return nil, err
	}
	generator, err := serviceaccount.JWTTokenGenerator(serviceaccount.LegacyIssuer, key)
	if err != nil {
		return nil, err
	}
	rootCA, err := os.ReadFile(settings.RootCAFile)
	if err != nil {
		return nil, err
	}
	client, err := clients.Client("tokens-controller")
	if err != nil {
		return nil, err
	}
	core := shared.InformerFactory.Core().V1()
	controller, err := serviceaccountcontroller.NewTokensController(klog.FromContext(ctx), core.ServiceAccounts(), core.Secrets(), client,
		serviceaccountcontroller.TokensControllerOptions{TokenGenerator: generator, RootCA: rootCA})
	return workerController{names.ServiceAccountTokenController, controller.Run, int(settings.ConcurrentSATokenSyncs)}, err
}
