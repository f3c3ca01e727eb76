package controlplane

import (
	"context"
	"slices"
	"sync"

	etcdversion "go.etcd.io/etcd/api/v3/version"
	clientv3 "go.etcd.io/etcd/client/v3"
	etcdkubernetes "go.etcd.io/etcd/client/v3/kubernetes"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/registry/generic"
	serveroptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	"k8s.io/apiserver/pkg/storage/etcd3"
	storagefeature "k8s.io/apiserver/pkg/storage/feature"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/apiserver/pkg/storage/value/encrypt/identity"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/sharedcache"
)

// directStorage stores the API server's objects by calling the local etcd,
// where upstream would open a gRPC connection for each resource.
type directStorage struct {
	etcd       *localEtcd
	compactor  etcd3.Compactor
	watchCache bool
	cacheSizes map[schema.GroupResource]int
	// share lets informers in this process have the watch cache's objects.
	share bool
	// cacheClock is nil for upstream's.
	cacheClock clock.WithTicker
}

// newDirectStorage returns nil when the options ask for what only upstream's
// storage does. The returned function stops the compactor.
func newDirectStorage(ctx context.Context, etcd *localEtcd, options *serveroptions.EtcdOptions, share bool) (*directStorage, func(), error) {
	if etcd == nil || len(options.EtcdServersOverrides) > 0 ||
		!slices.Equal(options.StorageConfig.Transport.ServerList, []string{etcd.clientURL}) {
		return nil, func() {}, nil
	}
	sizes, err := serveroptions.ParseWatchCacheSizes(options.WatchCacheSizes)
	if err != nil {
		return nil, nil, err
	}
	// Streaming lists need watch progress, which upstream detects for each of
	// a client's endpoints; a direct client has none.
	storagefeature.DefaultFeatureSupportChecker.CheckClient(ctx, linkedEndpoint{etcd.clientURL}, storage.RequestWatchProgress)

	direct := &directStorage{etcd: etcd, watchCache: options.EnableWatchCache, cacheSizes: sizes, share: share}
	if options.StorageConfig.CompactionInterval == 0 {
		return direct, func() {}, nil
	}
	compactor := etcd3.NewCompactor(v3client.New(etcd.server), options.StorageConfig.CompactionInterval, clock.RealClock{}, func() {})
	direct.compactor = compactor
	return direct, compactor.Stop, nil
}

// linkedEndpoint answers upstream's question for the version of the local etcd.
type linkedEndpoint struct{ url string }

func (e linkedEndpoint) Endpoints() []string { return []string{e.url} }

func (linkedEndpoint) Status(context.Context, string) (*clientv3.StatusResponse, error) {
	return &clientv3.StatusResponse{Version: etcdversion.Version}, nil
}

// directOptions is upstream's RESTOptionsGetter with the storage replaced.
type directOptions struct {
	upstream generic.RESTOptionsGetter
	storage  *directStorage
}

func (o directOptions) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := o.upstream.GetRESTOptions(resource, example)
	options.Decorator = o.storage.decorate
	return options, err
}

func (s *directStorage) decorate(config *storagebackend.ConfigForResource, prefix string,
	key func(runtime.Object) (string, error), newObject, newList func() runtime.Object,
	attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
) (storage.Interface, factory.DestroyFunc, error) {
	store, closeStore, err := s.open(config, prefix, newObject, newList)
	if err != nil {
		return nil, nil, err
	}
	if size, sized := s.cacheSizes[config.GroupResource]; !s.watchCache || (sized && size <= 0) {
		return store, closeStore, nil
	}
	source, serve := store, func(cached storage.Interface) storage.Interface { return cached }
	if shared := sharedcache.NewResource(config.GroupResource); shared != nil && s.share {
		source, serve = shared.Tap(store), shared.Serve
	}
	watchCache, err := cacher.NewCacherFromConfig(cacher.Config{
		Storage: source, Versioner: store.Versioner(), Codec: config.Codec,
		GroupResource: config.GroupResource, ResourcePrefix: prefix, EventsHistoryWindow: config.EventsHistoryWindow,
		KeyFunc: key, NewFunc: newObject, NewListFunc: newList,
		GetAttrsFunc: attributes, IndexerFuncs: triggers, Indexers: indexers, Clock: s.cacheClock,
	})
	if err != nil {
		closeStore()
		return nil, nil, err
	}
	if s.share {
		prepareForBursts(watchCache, config.GroupResource)
	}
	cached := cacher.NewCacheDelegator(watchCache, store)
	return serve(cached), sync.OnceFunc(func() {
		cached.Stop()
		watchCache.Stop()
		closeStore()
	}), nil
}

func (s *directStorage) open(config *storagebackend.ConfigForResource, prefix string, newObject, newList func() runtime.Object) (storage.Interface, func(), error) {
	// A client of its own gives the resource its own watch stream, so that a
	// progress request for one resource does not wait on the others.
	client := &etcdkubernetes.Client{Client: v3client.New(s.etcd.server)}
	client.Kubernetes = client
	client.KV = etcd3.NewETCDLatencyTracker(client.KV)

	transformer := config.Transformer
	if transformer == nil {
		transformer = identity.NewEncryptCheckTransformer()
	}
	versioner := storage.APIObjectVersioner{}
	decoder := etcd3.NewDefaultDecoder(config.Codec, versioner)
	deleteCorrupt := utilfeature.DefaultFeatureGate.Enabled(features.AllowUnsafeMalformedObjectDeletion)
	if deleteCorrupt {
		transformer = etcd3.WithCorruptObjErrorHandlingTransformer(transformer)
		decoder = etcd3.WithCorruptObjErrorHandlingDecoder(decoder)
	}
	store, err := etcd3.New(client, s.compactor, config.Codec, newObject, newList, config.Prefix, prefix,
		config.GroupResource, transformer, config.LeaseManagerConfig, decoder, versioner)
	if err != nil {
		_ = client.Close()
		return nil, nil, err
	}
	closeStore := sync.OnceFunc(func() {
		store.Close()
		_ = client.Close()
	})
	if deleteCorrupt {
		return etcd3.NewStoreWithUnsafeCorruptObjectDeletion(store, config.GroupResource), closeStore, nil
	}
	return store, closeStore, nil
}
