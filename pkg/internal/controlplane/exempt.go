package controlplane

import (
	"net/http"
	"slices"

	"k8s.io/apiserver/pkg/authentication/user"
	genericapiserver "k8s.io/apiserver/pkg/server"
)

// skipFlowControl gives in-process clients in system:masters upstream's handler chain less
// its flow control. That would classify each of their requests only to find it exempt.
func skipFlowControl(server *genericapiserver.Config) {
	build := server.BuildHandlerChainFunc
	server.BuildHandlerChainFunc = func(api http.Handler, settings *genericapiserver.Config) http.Handler {
		unlimited := *settings
		unlimited.FlowControl, unlimited.MaxRequestsInFlight, unlimited.MaxMutatingRequestsInFlight = nil, 0, 0
		limited, exempt := build(api, settings), build(api, &unlimited)
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if identity, local := request.Context().Value(identityKey{}).(*user.DefaultInfo); local && slices.Contains(identity.Groups, user.SystemPrivilegedGroup) {
				exempt.ServeHTTP(w, request)
			} else {
				limited.ServeHTTP(w, request)
			}
		})
	}
}
