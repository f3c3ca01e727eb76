package controlplane

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/emicklei/go-restful/v3"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/mux"
	"k8s.io/apiserver/pkg/server/routes"
	"k8s.io/client-go/util/workqueue"
	aggregatorapiserver "k8s.io/kube-aggregator/pkg/apiserver"
	"k8s.io/kube-aggregator/pkg/controllers/openapiv3"
	"k8s.io/kube-openapi/pkg/handler3"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
)

// installLazyOpenAPI serves the documents of the built-in APIs as upstream
// does, but builds each at its first request. Upstream builds them all before
// it serves, which is half of its start. The server must have been made with
// SkipOpenAPIInstallation.
func installLazyOpenAPI(server *genericapiserver.GenericAPIServer, config *genericapiserver.Config) {
	documents := routes.OpenAPI{Config: config.OpenAPIConfig, V3Config: config.OpenAPIV3Config}
	paths := server.Handler.NonGoRestfulMux
	paths.Handle("/openapi/v2", onFirstRequest(func(built *mux.PathRecorderMux) {
		documents.InstallV2(server.Handler.GoRestfulContainer, built)
	}))

	// The aggregator asks for this index at once. Its URLs go without upstream's
	// content hash, so clients revalidate their caches by ETag.
	services := sync.OnceValue(func() map[string]http.Handler {
		handlers := map[string]http.Handler{}
		for _, service := range server.Handler.GoRestfulContainer.RegisteredWebServices() {
			handlers[strings.TrimPrefix(service.RootPath(), "/")] = onFirstRequest(func(built *mux.PathRecorderMux) {
				documents.InstallV3(restful.NewContainer().Add(service), built)
			})
		}
		return handlers
	})
	paths.HandleFunc("/openapi/v3", func(w http.ResponseWriter, _ *http.Request) {
		index := handler3.OpenAPIV3Discovery{Paths: map[string]handler3.OpenAPIV3DiscoveryGroupVersion{}}
		for path := range services() {
			index.Paths[path] = handler3.OpenAPIV3DiscoveryGroupVersion{ServerRelativeURL: "/openapi/v3/" + path}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(index)
	})
	paths.HandlePrefix("/openapi/v3/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if document, ok := services()[strings.TrimPrefix(r.URL.Path, "/openapi/v3/")]; ok {
			document.ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
}

// pollOnlyCRDs, called after PrepareRun, has the aggregator read the index of the built-in APIs once. Upstream reads it every second.
func pollOnlyCRDs(aggregator *aggregatorapiserver.APIAggregator) {
	if controller := *private.Field[*openapiv3.AggregationController](aggregator, "openAPIV3AggregationController"); controller != nil {
		queue := private.Field[workqueue.TypedRateLimitingInterface[string]](controller, "queue")
		*queue = withoutFixedIndexes{*queue}
	}
}

type withoutFixedIndexes struct {
	workqueue.TypedRateLimitingInterface[string]
}

func (q withoutFixedIndexes) AddAfter(key string, delay time.Duration) {
	const crds = "k8s_internal_local_delegation_chain_0000000002"
	if key == crds || !strings.HasPrefix(key, "k8s_internal_local_") {
		q.TypedRateLimitingInterface.AddAfter(key, delay)
	}
}

func onFirstRequest(install func(*mux.PathRecorderMux)) http.Handler {
	handler := sync.OnceValue(func() http.Handler {
		built := mux.NewPathRecorderMux("openapi")
		install(built)
		return built
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}
