package reference

import (
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// knownObjects bounds the number of objects whose keys are remembered.
const knownObjects = 16384

// contents are the keys of one version of an object. Its values are never kept.
type contents struct {
	version string
	keys    []string
}

// catalog caches the objects of one kind. It watches their metadata,
// and reads an object once for each version whose keys are needed.
type catalog struct {
	kind, singular string
	read           func(ctx context.Context, namespace, name string) (contents, error)
	informer       cache.SharedIndexInformer
	known          *lru.Cache
	need           func()
	needed         chan struct{}
}

func newCatalog(kind string, client metadata.Interface, read func(ctx context.Context, namespace, name string) (contents, error)) *catalog {
	c := &catalog{kind: kind, singular: strings.ToLower(kind), read: read, known: lru.New(knownObjects), needed: make(chan struct{})}
	c.need = sync.OnceFunc(func() { close(c.needed) })
	resource := corev1.SchemeGroupVersion.WithResource(c.singular + "s")
	c.informer = metadatainformer.NewFilteredMetadataInformer(listingClient{Interface: client}, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
	// Annotations may hold a copy of the data.
	_ = c.informer.SetTransform(func(item any) (any, error) {
		if object, ok := item.(*metav1.PartialObjectMetadata); ok {
			object.ObjectMeta = metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion}
		}
		return item, nil
	}) // It fails only once the informer runs.
	return c
}

func (c *catalog) run(ctx context.Context) {
	select {
	case <-c.needed:
		c.informer.RunWithContext(ctx)
	case <-ctx.Done():
	}
}

// lookup reports whether an object exists, and the first of keys that it lacks.
// With confirm, it asks the server before it reports anything as missing.
func (c *catalog) lookup(ctx context.Context, namespace, name string, keys []string, confirm bool) (exists bool, missing string, err error) {
	id := cache.NewObjectName(namespace, name).String()
	synced := c.informer.HasSynced()
	item, _, _ := c.informer.GetStore().GetByKey(id) // An informer's store never fails.
	seen, _ := item.(*metav1.PartialObjectMetadata)
	remembered, _ := c.known.Get(id)
	switch known, _ := remembered.(contents); {
	case seen == nil && synced && !confirm:
		return false, "", nil
	case seen != nil && len(keys) == 0:
		return true, "", nil
	case seen != nil && seen.ResourceVersion == known.version:
		if missing = known.lacks(keys); missing == "" || !confirm {
			return true, missing, nil
		}
	}
	latest, err := c.read(ctx, namespace, name)
	// A watch that is forbidden too would only fill the log.
	if !apierrors.IsForbidden(err) {
		c.need()
	}
	if apierrors.IsNotFound(err) {
		return false, "", nil
	} else if err != nil {
		return false, "", err
	}
	c.known.Add(id, latest)
	return true, latest.lacks(keys), nil
}

func (c contents) lacks(keys []string) string {
	for _, key := range keys {
		if !slices.Contains(c.keys, key) {
			return key
		}
	}
	return ""
}

type listingClient struct {
	metadata.Interface
	workloop.NoWatchList
}
