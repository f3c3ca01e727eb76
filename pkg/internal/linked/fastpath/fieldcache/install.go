package fieldcache

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/handlers"
)

// Upstream has no option for a field manager, and shows a route's only to admission plugins. So
// Admission notes it during the route's first writes, and the route replaces it once it is idle.
// The goroutine of a write that has timed out may still read it then, and either manager serves it.

// Admission returns the admission chain to give the server in place of chain.
func Admission(chain admission.Interface) admission.Interface {
	if both, ok := chain.(plugins); ok {
		return scopeFinder{both}
	}
	return chain
}

type plugins interface {
	admission.MutationInterface
	admission.ValidationInterface
}

type scopeFinder struct{ plugins }

func (f scopeFinder) Admit(ctx context.Context, attributes admission.Attributes, objects admission.ObjectInterfaces) error {
	if scope, ok := objects.(*handlers.RequestScope); ok {
		if waiting, ok := ctx.Value(routeKey{}).(*route); ok {
			waiting.scope.Store(scope)
		}
	}
	return f.plugins.Admit(ctx, attributes, objects)
}

// Install puts the cache behind each route of container that writes. Call it before the server serves.
func (c *Cache) Install(container *restful.Container) {
	for _, service := range container.RegisteredWebServices() {
		routes := service.Routes()
		for at := range routes {
			if method := routes[at].Method; method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch {
				routes[at].Function = (&route{cache: c, upstream: routes[at].Function}).serve
			}
		}
	}
}

type routeKey struct{}

type route struct {
	cache    *Cache
	upstream restful.RouteFunction
	scope    atomic.Pointer[handlers.RequestScope]
	// serving is held for reading by each request until installed is set.
	serving   sync.RWMutex
	installed atomic.Bool
}

func (r *route) serve(request *restful.Request, response *restful.Response) {
	if r.installed.Load() {
		r.upstream(request, response)
		return
	}
	request.Request = request.Request.WithContext(context.WithValue(request.Request.Context(), routeKey{}, r))
	r.serving.RLock()
	defer r.installIfIdle()
	defer r.serving.RUnlock()
	r.upstream(request, response)
}

func (r *route) installIfIdle() {
	if scope := r.scope.Load(); scope != nil && r.serving.TryLock() {
		defer r.serving.Unlock()
		if !r.installed.Load() && scope.FieldManager != nil {
			scope.FieldManager = r.cache.Wrap(scope.FieldManager, scope.UnsafeConvertor, scope.Kind.GroupVersion())
		}
		r.installed.Store(true)
	}
}
