package stages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

// discoveryInterval is how often the server is asked for a kind that it does not serve.
const discoveryInterval = 500 * time.Millisecond

var errNotServed = errors.New("the cluster does not serve it yet; install its CustomResourceDefinition, or correct the apiVersion and kind")

// resource is where the server keeps a kind.
type resource struct {
	schema.GroupVersionResource
	namespaced, watchable bool
}

// typed is true of pods and nodes, which are read as protobuf.
func (r resource) typed() bool {
	return r.Group == "" && (r.Resource == "pods" || r.Resource == "nodes")
}

// resources discovers only the groups that stages name. A RESTMapper would read all groups again on each miss.
type resources struct {
	client rest.Interface

	mu     sync.Mutex
	known  map[schema.GroupVersionKind]resource
	missed map[schema.GroupVersionKind]time.Time
}

func newResources(client rest.Interface) *resources {
	return &resources{client: client, missed: map[schema.GroupVersionKind]time.Time{}, known: map[schema.GroupVersionKind]resource{
		stage.PodKind:  {stage.PodKind.GroupVersion().WithResource("pods"), true, true},
		stage.NodeKind: {stage.NodeKind.GroupVersion().WithResource("nodes"), false, true},
	}}
}

func (r *resources) find(ctx context.Context, kind schema.GroupVersionKind) (resource, error) {
	r.mu.Lock()
	found, known := r.known[kind]
	missed := r.missed[kind]
	r.mu.Unlock()
	if known {
		return found, nil
	}
	err := errNotServed
	if time.Since(missed) >= discoveryInterval {
		found, err = r.discover(ctx, kind)
		r.mu.Lock()
		if err == nil {
			r.known[kind] = found
		} else if errors.Is(err, errNotServed) {
			r.missed[kind] = time.Now()
		}
		r.mu.Unlock()
	}
	if err != nil {
		return resource{}, fmt.Errorf("kind %s of %s: %w", kind.Kind, kind.GroupVersion(), err)
	}
	return found, nil
}

func (r *resources) discover(ctx context.Context, kind schema.GroupVersionKind) (resource, error) {
	if len(rest.IsValidPathSegmentName(kind.Group))+len(rest.IsValidPathSegmentName(kind.Version)) > 0 || kind.Version == "" {
		return resource{}, errNotServed
	}
	var list metav1.APIResourceList
	err := r.client.Get().AbsPath(groupPath(kind.GroupVersion())).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx).Into(&list)
	if err != nil && !apierrors.IsNotFound(err) {
		return resource{}, err
	}
	for _, served := range list.APIResources {
		if served.Kind == kind.Kind && !strings.Contains(served.Name, "/") {
			return resource{kind.GroupVersion().WithResource(served.Name), served.Namespaced, slices.Contains(served.Verbs, "watch")}, nil
		}
	}
	return resource{}, errNotServed
}

// forget is for a kind whose definition has gone.
func (r *resources) forget(kind schema.GroupVersionKind) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.known, kind)
}

func groupPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + version.Version
	}
	return "/apis/" + version.String()
}
