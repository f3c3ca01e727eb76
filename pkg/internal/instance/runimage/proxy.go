package runimage

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/net/http/httpproxy"
)

// The daemon has no proxy variables, which would catch the cluster's own traffic. It gets the user's under these names, for pulls alone.
const (
	proxyVariable   = "KWOKCTL_PULL_PROXY_URL"
	noProxyVariable = "KWOKCTL_PULL_PROXY_EXCEPT"
)

// ProxyEnv returns the variables that pass the proxy of an environment on to Transport.
func ProxyEnv(environ []string) []string {
	values := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	proxy := cmp.Or(values["HTTPS_PROXY"], values["https_proxy"])
	if proxy == "" {
		return nil
	}
	return []string{proxyVariable + "=" + proxy, noProxyVariable + "=" + cmp.Or(values["NO_PROXY"], values["no_proxy"])}
}

// Transport reaches registries through the proxy that ProxyEnv has passed on, if any.
func Transport(getenv func(string) string) http.RoundTripper {
	proxyFor := (&httpproxy.Config{HTTPSProxy: getenv(proxyVariable), NoProxy: getenv(noProxyVariable)}).ProxyFunc()
	transport := remote.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) }
	return transport
}
