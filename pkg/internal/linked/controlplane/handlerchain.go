package controlplane

import (
	"net/http"

	"k8s.io/apiserver/pkg/endpoints/filters"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	genericapiserver "k8s.io/apiserver/pkg/server"
	serverfilters "k8s.io/apiserver/pkg/server/filters"
)

// shortenFilters gives in-process clients upstream's handler chain less its flow control, which only decides how long
// a request waits. Unless requests are traced, their writes pass only inProcessWriteChain.
func shortenFilters(server *genericapiserver.Config, traced bool) {
	build := server.BuildHandlerChainFunc
	server.BuildHandlerChainFunc = func(api http.Handler, settings *genericapiserver.Config) http.Handler {
		unlimited := *settings
		unlimited.FlowControl, unlimited.MaxRequestsInFlight, unlimited.MaxMutatingRequestsInFlight = nil, 0, 0
		limited, exempt, writes := build(api, settings), build(api, &unlimited), inProcessWriteChain(api, settings)
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			switch {
			case request.Context().Value(identityKey{}) == nil:
				limited.ServeHTTP(w, request)
			case traced || request.Method == http.MethodGet || request.Header.Get("Impersonate-User") != "":
				exempt.ServeHTTP(w, request)
			default:
				writes.ServeHTTP(w, request)
			}
		})
	}
}

// writeFilter decides whether and when api gets a write.
type writeFilter func(w http.ResponseWriter, request *http.Request, info *apirequest.RequestInfo, api http.Handler)

// filterWrites gives filter each authorized request that may create or change an object, but not those of its subresources.
func filterWrites(server *genericapiserver.Config, filter writeFilter) {
	build := server.BuildHandlerChainFunc
	server.BuildHandlerChainFunc = func(api http.Handler, settings *genericapiserver.Config) http.Handler {
		return build(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			info, known := apirequest.RequestInfoFrom(request.Context())
			if known && info.Subresource == "" && (info.Verb == "create" || info.Verb == "update" || info.Verb == "patch") {
				filter(w, request, info, api)
			} else {
				api.ServeHTTP(w, request)
			}
		}), settings)
	}
}

// inProcessWriteChain has those of upstream's filters that decide, record or bound a write, with the outermost last.
// The handlers of writes return at the deadline themselves, so no second goroutine has to watch them.
func inProcessWriteChain(api http.Handler, c *genericapiserver.Config) http.Handler {
	chain := filters.WithAuthorization(api, c.Authorization.Authorizer, c.Serializer)
	chain = filters.WithAudit(chain, c.AuditBackend, c.AuditPolicyRuleEvaluator, c.LongRunningFunc)
	chain = filters.WithAuthentication(chain, c.Authentication.Authenticator, filters.Unauthorized(c.Serializer), c.Authentication.APIAudiences, nil)
	chain = filters.WithWarningRecorder(chain)
	chain = filters.WithRequestDeadline(chain, c.AuditBackend, c.AuditPolicyRuleEvaluator, c.LongRunningFunc, c.Serializer, c.RequestTimeout)
	chain = serverfilters.WithWaitGroup(chain, c.LongRunningFunc, c.NonLongRunningRequestWaitGroup)
	chain = serverfilters.WithHTTPLogging(chain)
	chain = filters.WithLatencyTrackers(chain)
	chain = filters.WithRequestInfo(chain, c.RequestInfoResolver)
	chain = filters.WithRequestReceivedTimestamp(chain)
	chain = serverfilters.WithPanicRecovery(chain, c.RequestInfoResolver)
	return filters.WithAuditInit(chain)
}
