//go:build e2e

package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"k8s.io/apimachinery/pkg/util/sets"
)

func TestNoListenerGivesDataWithoutCredentials(t *testing.T) {
	t.Parallel()
	anonymous := http.Client{Timeout: waitTimeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	for runtime, wantPorts := range map[string]int{"embedded": 4, "binary": 6} {
		t.Run(runtime, func(t *testing.T) {
			c := newCluster(t, "--runtime", runtime, "--nodes", "1")
			addresses := sets.New[string]()
			for component := range strings.FieldsSeq(testutil.Must(c.run("get", "components"))(t)) {
				addresses.Insert(listeners(t, testutil.Must(c.pid(component))(t))...)
			}
			if addresses.Len() != wantPorts {
				t.Errorf("want %d listeners, got %v", wantPorts, addresses)
			}
			for address := range addresses {
				port, onLoopback := strings.CutPrefix(address, "0100007F:")
				if !onLoopback {
					t.Fatalf("%s is not on loopback", address)
				}
				for _, scheme := range []string{"http", "https"} {
					for _, path := range []string{
						"/", "/metrics", "/debug/pprof/", "/configz", "/members", "/v1/status", "/api/v1/secrets",
						"/api/v1/nodes/node-000000/proxy/metrics/resource", "/metrics/nodes/node-000000/metrics/resource",
					} {
						response, err := anonymous.Get(fmt.Sprintf("%s://127.0.0.1:%d%s", scheme, testutil.Must(strconv.ParseUint(port, 16, 16))(t), path))
						if err != nil {
							continue
						}
						if _ = response.Body.Close(); response.StatusCode < http.StatusBadRequest {
							t.Errorf("%s gave %s", response.Request.URL, response.Status)
						}
					}
				}
			}
		})
	}
}
