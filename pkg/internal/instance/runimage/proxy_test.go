package runimage

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestTransportUsesTheProxyThatWasPassedOn(t *testing.T) {
	passed := map[string]string{}
	for _, entry := range ProxyEnv([]string{"https_proxy=http://proxy.test:3128", "NO_PROXY=near.test"}) {
		name, value, _ := strings.Cut(entry, "=")
		if passed[name] = value; strings.HasSuffix(name, "_PROXY") {
			t.Errorf("the daemon would drop %s", name)
		}
	}
	proxyFor := Transport(func(name string) string { return passed[name] }).(*http.Transport).Proxy
	for registry, proxied := range map[string]bool{"far.test": true, "near.test": false, "127.0.0.1:5000": false} {
		proxy := testutil.Must(proxyFor(httptest.NewRequest(http.MethodGet, "https://"+registry+"/v2/", nil)))(t)
		if (proxy != nil && proxy.Host == "proxy.test:3128") != proxied {
			t.Errorf("%s goes through %v", registry, proxy)
		}
	}
}
