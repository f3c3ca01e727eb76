package resources

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

var widget = schema.GroupVersionKind{Group: "example.test", Version: "v1", Kind: "Widget"}

// serve fakes an API server with pods, an aggregated API that is down, and a CRD with the given condition.
// Discovery lists the CRD's kind once the CRD has been read three times.
func serve(t *testing.T, condition string) discovery.DiscoveryInterface {
	t.Helper()
	var reads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		response.Header().Set("Content-Type", "application/json")
		const group = `{"name":%q,"versions":[{"groupVersion":"%[1]s/v1","version":"v1"}]}`
		var body string
		switch path := request.URL.Path; {
		case path == "/api":
			body = `{"kind":"APIVersions","versions":["v1"]}`
		case path == "/apis":
			body = `{"kind":"APIGroupList","groups":[` + fmt.Sprintf(group, "down.test") + "," + fmt.Sprintf(group, widget.Group) + `]}`
		case path == "/api/v1":
			body = `{"groupVersion":"v1","resources":[{"name":"pods","kind":"Pod","shortNames":["po"]},{"name":"pods/status","kind":"Pod"}]}`
		case path == "/apis/down.test/v1":
			response.WriteHeader(http.StatusServiceUnavailable)
		case path == "/apis/example.test/v1" && reads.Load() >= 3:
			body = `{"groupVersion":"example.test/v1","resources":[{"name":"widgets","kind":"Widget"}]}`
		case strings.HasSuffix(path, "/widgets.example.test"):
			reads.Add(1)
			body = `{"spec":{"group":"example.test","names":{"plural":"widgets","kind":"Widget"},"versions":[{"name":"v1","served":true}]},
				"status":{"conditions":[` + condition + `]}}`
		default:
			response.WriteHeader(http.StatusNotFound)
		}
		_, _ = response.Write([]byte(body))
	}))
	t.Cleanup(server.Close)
	return discovery.NewDiscoveryClientForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1})
}

func TestDiscoverContinuesPastAFailedGroup(t *testing.T) {
	client := serve(t, "")
	catalog, err := Discover(t.Context(), client)
	testutil.NoError(t, err)
	if catalog.Failed[schema.GroupVersion{Group: "down.test", Version: "v1"}] == nil {
		t.Errorf("the failed groups are %v", catalog.Failed)
	}
	found, err := Named(catalog.Resources, []string{"po", "Pod.v1", "widgets"})
	testutil.WantError(t, err, `no resource "widgets"`)
	if len(catalog.Resources) != 1 || len(found) != 2 || !found[0].HasStatus || found[0].HasScale {
		t.Errorf("found %v among %v", found, catalog.Resources)
	}
	if _, served, err := DiscoverKind(t.Context(), client, widget); served || err != nil {
		t.Errorf("a missing group version gives %v, %v", served, err)
	}
}

func TestWaitForCRD(t *testing.T) {
	for name, test := range map[string]struct {
		condition string
		elapsed   time.Duration
		wantErr   string
	}{
		"discovery lags": {`{"type":"Established","status":"True"}`, 0, ""},
		"name conflict":  {`{"type":"NamesAccepted","status":"False","message":"in use"}`, time.Hour, "CustomResourceDefinition: in use"},
		"timeout":        {"", time.Hour, "still not served after 1m0s"},
	} {
		t.Run(name, func(t *testing.T) {
			var catalog Catalog
			err := catalog.WaitForCRD(t.Context(), serve(t, test.condition), "widgets.example.test", time.Now().Add(-test.elapsed), time.Minute)
			if test.wantErr != "" {
				testutil.WantError(t, err, test.wantErr)
			} else if _, served := catalog.ForKind(widget); err != nil || !served {
				t.Errorf("served is %v: %v", served, err)
			}
		})
	}
}
