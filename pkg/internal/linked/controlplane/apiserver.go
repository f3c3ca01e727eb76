package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/google/uuid"
	"k8s.io/apiserver/pkg/authentication/user"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/flagz"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	cliflag "k8s.io/component-base/cli/flag"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/certcache"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/fieldcache"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/virtualtime"
)

func (h *Host) runAPIServer(ctx context.Context, args []string, log io.Writer, started func(Health)) error {
	completed, err := h.apiServerOptions(ctx, args, log)
	if err != nil {
		return err
	}
	defer klog.Flush()
	klog.InfoS("Starting embedded in the cluster's daemon", "version", version.Kubernetes)

	// The API server's clients of itself take their user agent, and so their name in managed fields, from the program's name.
	os.Args[0] = componentname.KubeApiserver
	var virtual *virtualtime.APIServer
	if h.virtual != nil {
		if virtual, err = h.virtual.APIServer(completed); err != nil {
			return err
		}
	}
	serverConfig, err := app.NewConfig(completed)
	if err != nil {
		return err
	}
	direct, stopCompactor, err := newDirectStorage(ctx, h.etcd.Load(), completed.Etcd, h.fastPaths)
	if err != nil {
		return err
	}
	defer stopCompactor()
	if virtual != nil && direct != nil {
		direct.cacheClock = virtualtime.CacheClock{}
	}
	// The aggregator is first in the chain, so its filters see every request.
	front := &serverConfig.Aggregator.GenericConfig.Config
	if h.fastPaths {
		front.Authentication.Authenticator = certcache.Authenticator(front.Authentication)
	}
	adapt(serverConfig, direct)
	builtIn := serverConfig.KubeAPIs.ControlPlane.Generic
	var hooks bootstrapHooks
	itself := newLoopback()
	if h.fastPaths {
		itself.serve(builtIn.LoopbackClientConfig)
		shortenFilters(front, completed.Traces.ConfigFile != "")
		trackWrites(front, &h.writes)
		builtIn.AdmissionControl = fieldcache.Admission(builtIn.AdmissionControl)
		builtIn.SkipOpenAPIInstallation = true
		hooks = disableSleepingHooks(builtIn)
	}
	checkScopes(front)

	if virtual != nil {
		if err := virtual.Configure(serverConfig, itself); err != nil {
			return err
		}
	}

	completedConfig, err := serverConfig.Complete()
	if err != nil {
		return err
	}
	server, err := app.CreateServerChain(completedConfig)
	if err != nil {
		return err
	}
	builtInServer, ok := server.GenericAPIServer.NextDelegate().(*genericapiserver.GenericAPIServer)
	if !ok {
		return errors.New("upstream's chain of servers has changed")
	}
	if h.fastPaths {
		installLazyOpenAPI(builtInServer, builtIn)
		serveNewCRDsAtOnce(builtInServer.NextDelegate())
		fieldcache.New(builtIn.OpenAPIV3Config.Definitions).Install(builtInServer.Handler.GoRestfulContainer)
	}
	// Requests have been drained by then; what is left is HTTP/2 waiting a second for idle clients.
	server.GenericAPIServer.ShutdownTimeout = 50 * time.Millisecond

	local := &localAPIServer{
		handler: server.GenericAPIServer.Handler, namespaces: serverConfig.KubeAPIs.ControlPlane.VersionedInformers.Core().V1().Namespaces().Lister(),
	}
	if virtual != nil {
		local.handler = virtual.Polling(local.handler)
	}
	loopback := local.connect(
		&rest.Config{Host: server.GenericAPIServer.LoopbackClientConfig.Host, QPS: -1, UserAgent: userAgent(componentname.KubeApiserver)},
		&user.DefaultInfo{Name: user.APIServerUser, UID: uuid.NewString(), Groups: []string{user.AllAuthenticated, user.SystemPrivilegedGroup}})
	if err := h.shareObjects(serverConfig.KubeAPIs.ControlPlane.VersionedInformers, loopback); err != nil {
		return err
	}
	self, err := kubernetes.NewForConfig(loopback)
	if err != nil {
		return err
	}
	if err := hooks.install(server.GenericAPIServer, self, serverConfig.KubeAPIs.ControlPlane.VersionedInformers); err != nil {
		return err
	}
	prepared, err := server.PrepareRun()
	if err != nil {
		return err
	}

	if h.fastPaths {
		pollOnlyCRDs(server)
		itself.open(server.GenericAPIServer.Handler)
		h.apiServer.Store(local)
	}
	if virtual != nil {
		stop, err := virtual.Serve(server.GenericAPIServer.Handler)
		if err != nil {
			return err
		}
		defer stop()
	}
	started(func(ctx context.Context) error {
		return self.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	return prepared.Run(ctx)
}

// apiServerOptions reads the arguments and applies those that hold for the
// whole process: feature gates, the emulated version and logging.
func (h *Host) apiServerOptions(ctx context.Context, args []string, log io.Writer) (options.CompletedOptions, error) {
	server := options.NewServerRunOptions()
	err := h.parseFlags(componentname.KubeApiserver, func() cliflag.NamedFlagSets {
		sets := server.Flags()
		server.Flagz = flagz.NamedFlagSetsReader{FlagSets: sets}
		return sets
	}, args)
	if err != nil {
		return options.CompletedOptions{}, err
	}
	globals := server.GenericServerRunOptions.ComponentGlobalsRegistry
	if err := globals.Set(); err != nil {
		return options.CompletedOptions{}, err
	}
	streams := &logsapi.LoggingOptions{ErrorStream: log, InfoStream: log}
	if err := logsapi.ValidateAndApplyWithOptions(server.Logs, streams, utilfeature.DefaultFeatureGate); err != nil {
		return options.CompletedOptions{}, err
	}
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	if server.InformerName, err = cache.NewInformerName(componentname.KubeApiserver); err != nil {
		return options.CompletedOptions{}, err
	}

	completed, err := server.Complete(ctx)
	if err != nil {
		return options.CompletedOptions{}, err
	}
	if problems := completed.Validate(); len(problems) > 0 {
		return options.CompletedOptions{}, fmt.Errorf("invalid arguments: %w", errors.Join(problems...))
	}
	utilfeature.DefaultMutableFeatureGate.AddMetrics()
	globals.AddMetrics()
	return completed, nil
}

// adapt lets the three chained servers accept in-process clients and, if
// direct is not nil, use it for storage.
func adapt(chain *app.Config, direct *directStorage) {
	for _, server := range []*genericapiserver.Config{
		chain.KubeAPIs.ControlPlane.Generic,
		&chain.ApiExtensions.GenericConfig.Config,
		&chain.Aggregator.GenericConfig.Config,
	} {
		server.Authentication.Authenticator = localAuthenticator{network: server.Authentication.Authenticator}
		if direct != nil {
			server.RESTOptionsGetter = directOptions{server.RESTOptionsGetter, direct}
		}
	}
	// The aggregator is first in the chain, so it answers /version.
	chain.Aggregator.GenericConfig.EffectiveVersion = emulatedVersion{chain.Aggregator.GenericConfig.EffectiveVersion}
	if direct != nil {
		customResources := &chain.ApiExtensions.ExtraConfig.CRDRESTOptionsGetter
		*customResources = directOptions{*customResources, direct}
	}
}
