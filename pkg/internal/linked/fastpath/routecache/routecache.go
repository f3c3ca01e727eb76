// Package routecache caches which of a go-restful server's routes serves requests with
// one method, path pattern and media types. go-restful compares each request with every route.
package routecache

import (
	"net/http"
	"strings"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/lru"
)

const (
	maxEntries   = 2048
	maxKeyLength = 1024
)

// Install has container cache its choices of route. Call it once all routes are there. It does nothing,
// and returns false, if a route is chosen by more than its literal path segments, method and media types.
func Install(container *restful.Container) (installed bool) {
	words := sets.New("")
	for _, service := range container.RegisteredWebServices() {
		for _, route := range service.Routes() {
			if len(route.If) > 0 || strings.Contains(strings.ReplaceAll(route.Path, ":*}", "}"), ":") {
				return false
			}
			words.Insert(strings.Split(route.Path, "/")...)
		}
		words.Insert(strings.Split(service.RootPath(), "/")...)
	}
	container.Router(router{words: words, chosen: lru.New(maxEntries)})
	return true
}

type router struct {
	// words are the routes' path segments. Any other segment can only be a parameter.
	words  sets.Set[string]
	chosen *lru.Cache
}

type cacheKey struct{ method, path, contentType, accept string }

type choice struct {
	service *restful.WebService
	route   *restful.Route
}

func (r router) SelectRoute(services []*restful.WebService, request *http.Request) (*restful.WebService, *restful.Route, error) {
	key := cacheKey{request.Method, r.withoutParameters(request.URL.Path), request.Header.Get("Content-Type"), request.Header.Get("Accept")}
	cached, _ := r.chosen.Get(key)
	if known, ok := cached.(choice); ok {
		return known.service, known.route, nil
	}
	service, route, err := restful.CurlyRouter{}.SelectRoute(services, request)
	if err == nil && len(key.path)+len(key.contentType)+len(key.accept) <= maxKeyLength {
		r.chosen.Add(key, choice{service, route})
	}
	return service, route, err
}

func (r router) withoutParameters(path string) string {
	segments := strings.Split(path, "/")
	for at, segment := range segments {
		if !r.words.Has(segment) {
			segments[at] = "{}"
		}
	}
	return strings.Join(segments, "/")
}
