package routecache

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/emicklei/go-restful/v3"
)

func newContainer(paths ...string) *restful.Container {
	container := restful.NewContainer()
	for _, root := range []string{"/api/v1", "/api"} {
		service := new(restful.WebService).Path(root)
		for _, path := range paths {
			for method, media := range map[string]string{http.MethodGet: "*/*", http.MethodPatch: "application/json"} {
				service.Route(service.Method(method).Path(path).Consumes(media).Produces("application/json").To(
					func(request *restful.Request, response *restful.Response) {
						_, _ = fmt.Fprint(response, root, method, path, request.PathParameters())
					}))
			}
		}
		container.Add(service)
	}
	return container
}

func TestRememberedRoutesAreThoseOfGoRestful(t *testing.T) {
	paths := []string{
		"/pods", "/namespaces/{name}", "/namespaces/{name}/status", "/namespaces/{namespace}/pods",
		"/namespaces/{namespace}/pods/{name}", "/nodes/{name}/proxy/{path:*}", "/{resource}/status",
	}
	plain, cached := newContainer(paths...), newContainer(paths...)
	if !Install(cached) {
		t.Fatal("the cache stepped aside")
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	served := 0
	for range 20000 {
		segments := []string{pick("/api", "/api/v1", "/api/v1/namespaces", "/api/v1/nodes")}
		for range random.IntN(4) {
			segments = append(segments, pick("pods", "status", "proxy", "v1", "a", "b", "", "{name}", "{}", "a:b"))
		}
		request := httptest.NewRequestWithContext(t.Context(), pick(http.MethodGet, http.MethodPatch, http.MethodPut), "/", nil)
		request.URL.Path = strings.Join(segments, "/")
		request.Header.Set("Content-Type", pick("", "application/json", "text/plain"))
		request.Header.Set("Accept", pick("", "application/json", "text/plain"))

		want, got := httptest.NewRecorder(), httptest.NewRecorder()
		plain.Dispatch(want, request)
		cached.Dispatch(got, request)
		if got.Code != want.Code || got.Body.String() != want.Body.String() {
			t.Fatalf("%s %s %v: got %d %s, want %d %s", request.Method, request.URL.Path, request.Header, got.Code, got.Body, want.Code, want.Body)
		}
		if want.Code == http.StatusOK {
			served++
		}
	}
	if served < 500 {
		t.Errorf("only %d requests had a route", served)
	}
}

func TestRoutesThatLookAtParametersAreNotRemembered(t *testing.T) {
	for _, path := range []string{"/pods/{number:[0-9]+}", "/pods/{name}:restart"} {
		if Install(newContainer("/pods", path)) {
			t.Errorf("the cache serves %s", path)
		}
	}
}
