package daemon

import (
	"net/http"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// controllerRoutes are what the daemon's port serves beside the control API.
func (l *launcher) controllerRoutes() http.Handler {
	if _, simulates := l.plan.Component(componentname.KwokController); !simulates {
		return http.NotFoundHandler()
	}
	return l.scrapes.Before(http.NotFoundHandler())
}

// withScrapes adds those routes to a kubelet's. Through the node proxy, the
// host that was asked is the API server's, so discovery names the daemon's port.
func (l *launcher) withScrapes(kubelet http.Handler) http.Handler {
	proxied := l.scrapes
	proxied.Target = l.plan.Scrapes.Target
	return proxied.Before(kubelet)
}
