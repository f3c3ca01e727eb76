package controlplane

import (
	"net/http"

	genericapiserver "k8s.io/apiserver/pkg/server"
)

// skipFlowControl gives in-process clients upstream's handler chain less its
// flow control, which only decides how long a request waits.
func skipFlowControl(server *genericapiserver.Config) {
	build := server.BuildHandlerChainFunc
	server.BuildHandlerChainFunc = func(api http.Handler, settings *genericapiserver.Config) http.Handler {
		unlimited := *settings
		unlimited.FlowControl, unlimited.MaxRequestsInFlight, unlimited.MaxMutatingRequestsInFlight = nil, 0, 0
		limited, exempt := build(api, settings), build(api, &unlimited)
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Context().Value(identityKey{}) != nil {
				exempt.ServeHTTP(w, request)
			} else {
				limited.ServeHTTP(w, request)
			}
		})
	}
}
