package controlplane

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apiserver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/filters"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/apiserver/pkg/util/openapi"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/controlplane"
	controlplaneapiserver "k8s.io/kubernetes/pkg/controlplane/apiserver"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"
	"k8s.io/kubernetes/pkg/kubeapiserver"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/inprocess"
)

// loopback is the API server's way to itself. Upstream's is TLS, for which it makes two RSA
// keys at every start, and its app.NewConfig has no room for another. So this file applies
// upstream's options itself, and a test tells when upstream has come to apply others.
type loopback struct {
	transport inprocess.Transport
	opened    chan struct{}
}

func newLoopback() *loopback {
	return &loopback{transport: inprocess.Transport{BaseContext: context.Background()}, opened: make(chan struct{})}
}

// open lets requests through. Until then they wait, as they would at a listener.
func (l *loopback) open(handler http.Handler) {
	l.transport.Handler = handler
	close(l.opened)
}

func (l *loopback) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case <-l.opened:
		return l.transport.RoundTrip(request)
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
}

// newConfig gives what app.NewConfig gives, but for the loopback connection.
func (l *loopback) newConfig(opts options.CompletedOptions) (*app.Config, error) {
	generic := genericapiserver.NewConfig(legacyscheme.Codecs)
	client, err := l.listen(opts, generic)
	if err != nil {
		return nil, err
	}
	caches := informers.NewSharedInformerFactoryWithOptions(client, apiServerResync,
		informers.WithTransform(dropManagedFields), informers.WithInformerName(opts.InformerName))
	if err := applyServing(opts, generic, client, caches); err != nil {
		return nil, err
	}
	storage, err := applyStorage(opts, generic)
	if err != nil {
		return nil, err
	}
	if err := applyAccess(opts, generic, client, caches); err != nil {
		return nil, err
	}

	chain := &app.Config{Options: opts}
	builtIn, services, initializers, err := app.CreateKubeAPIServerConfig(opts, generic, caches, storage)
	if err != nil {
		return nil, err
	}
	chain.KubeAPIs = builtIn
	proxy := builtIn.ControlPlane.ProxyTransport
	chain.ApiExtensions, err = controlplaneapiserver.CreateAPIExtensionsConfig(*generic, caches, initializers, opts.CompletedOptions, opts.MasterCount, services,
		webhook.NewDefaultAuthenticationInfoResolverWrapper(proxy, generic.EgressSelector, generic.LoopbackClientConfig, generic.TracerProvider))
	if err != nil {
		return nil, err
	}
	chain.Aggregator, err = controlplaneapiserver.CreateAggregatorConfig(*generic, opts.CompletedOptions, caches, services, proxy, builtIn.ControlPlane.PeerProxy, initializers)
	return chain, err
}

// listen opens the server's port, and returns a client that does not use it. Upstream's token still says who calls.
func (l *loopback) listen(opts options.CompletedOptions, generic *genericapiserver.Config) (kubernetes.Interface, error) {
	if err := opts.GenericServerRunOptions.ApplyTo(generic); err != nil {
		return nil, err
	}
	if err := opts.SecureServing.SecureServingOptions.ApplyTo(&generic.SecureServing); err != nil {
		return nil, err
	}
	connection, err := generic.SecureServing.NewLoopbackClientConfig(rand.Text(), nil)
	if err != nil {
		return nil, err
	}
	connection.ContentType, connection.DisableCompression = runtime.ContentTypeProtobuf, true
	connection.UserAgent = userAgent(config.KubeApiserver)
	// Not Transport, which client-go refuses beside the CA that a webhook's client adds to a copy.
	connection.Wrap(func(http.RoundTripper) http.RoundTripper { return l })
	generic.LoopbackClientConfig = connection
	return kubernetes.NewForConfig(connection)
}

func applyServing(opts options.CompletedOptions, generic *genericapiserver.Config, client kubernetes.Interface, caches informers.SharedInformerFactory) error {
	generic.Flagz = opts.Flagz
	generic.MergedResourceConfig = controlplane.DefaultAPIResourceConfigSource()
	generic.AggregatedDiscoveryGroupManager = aggregated.NewResourceManager("apis")
	generic.LongRunningFunc = filters.BasicLongRunningRequestCheck(
		sets.NewString("proxy", "watch"), sets.NewString("attach", "exec", "log", "portforward", "proxy"))

	definitions := openapi.GetOpenAPIDefinitionsWithoutDisabledFeatures(generatedopenapi.GetOpenAPIDefinitions)
	namer := openapinamer.NewDefinitionNamer(legacyscheme.Scheme, apiextensions.Scheme, aggregatorscheme.Scheme)
	generic.OpenAPIConfig = genericapiserver.DefaultOpenAPIConfig(definitions, namer)
	generic.OpenAPIV3Config = genericapiserver.DefaultOpenAPIV3Config(definitions, namer)
	generic.OpenAPIConfig.Info.Title, generic.OpenAPIV3Config.Info.Title = "Kubernetes", "Kubernetes"

	if err := opts.Features.ApplyTo(generic, client, caches); err != nil {
		return err
	}
	if err := opts.APIEnablement.ApplyTo(generic, generic.MergedResourceConfig, legacyscheme.Scheme); err != nil {
		return err
	}
	if err := opts.EgressSelector.ApplyTo(generic); err != nil {
		return err
	}
	return opts.Traces.ApplyTo(generic.EgressSelector, generic)
}

func applyStorage(opts options.CompletedOptions, generic *genericapiserver.Config) (*serverstorage.DefaultStorageFactory, error) {
	transport := &opts.Etcd.StorageConfig.Transport
	transport.TracerProvider = generic.TracerProvider
	if generic.EgressSelector != nil {
		transport.EgressLookup = generic.EgressSelector.Lookup
	}
	settings := kubeapiserver.NewStorageFactoryConfigEffectiveVersion(generic.EffectiveVersion)
	settings.APIResourceConfig = generic.MergedResourceConfig
	settings.DefaultResourceEncoding.SetEffectiveVersion(generic.EffectiveVersion)
	storage, err := settings.Complete(opts.Etcd).New()
	if err != nil {
		return nil, err
	}
	storage.StorageConfig.StorageObjectCountTracker = generic.StorageObjectCountTracker
	return storage, opts.Etcd.ApplyWithStorageFactoryTo(storage, generic)
}

func applyAccess(opts options.CompletedOptions, generic *genericapiserver.Config, client kubernetes.Interface, caches informers.SharedInformerFactory) error {
	untilDrained := wait.ContextForChannel(generic.DrainedNotify())
	err := opts.Authentication.ApplyTo(untilDrained, &generic.Authentication, generic.SecureServing, generic.EgressSelector,
		generic.OpenAPIConfig, generic.OpenAPIV3Config, client, caches, generic.APIServerID)
	if err != nil {
		return err
	}
	authorizer, rules, hasRBAC, err := controlplaneapiserver.BuildAuthorizer(untilDrained, opts.CompletedOptions, generic.EgressSelector, generic.APIServerID, caches)
	if err != nil {
		return fmt.Errorf("invalid authorization config: %w", err)
	}
	generic.Authorization.Authorizer, generic.RuleResolver = authorizer, rules
	if !hasRBAC {
		generic.DisabledPostStartHooks.Insert(rbacrest.PostStartHookName)
	}
	return opts.Audit.ApplyTo(generic)
}

// apiServerResync is upstream's period for the API server's own informers.
const apiServerResync = 10 * time.Minute

func dropManagedFields(item any) (any, error) {
	if object, ok := item.(metav1.Object); ok && object.GetManagedFields() != nil {
		object.SetManagedFields(nil)
	}
	return item, nil
}

// fillCaches starts the API server's informers ahead of its start hooks and admission
// plugins, which would each find them empty and look again after 100 ms.
func fillCaches(ctx context.Context, caches informers.SharedInformerFactory) {
	caches.Start(ctx.Done())
	// A large cluster's take longer, and the server should answer for its health meanwhile.
	brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	caches.WaitForCacheSync(brief.Done())
}
