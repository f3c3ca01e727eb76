package webhook

import (
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/report"
)

// serveEmptyAPI answers as an aggregated API with no resources would. It reports whether the request was for one.
func (s *Stub) serveEmptyAPI(w http.ResponseWriter, request *http.Request, service types.NamespacedName, callers []caller) bool {
	called, notFound := strings.TrimSuffix(request.URL.Path, "/"), false
	for _, c := range callers {
		if c.api.Empty() {
			continue
		}
		root := "/apis/" + c.api.String()
		if called == root && request.Method == http.MethodGet {
			// A failure to record the call must not fail discovery.
			if err := s.Record.add(report.SkippedWebhook{Service: service.String(), Path: root, APIService: c.api.Version + "." + c.api.Group}); err != nil {
				s.Logger.Warn("record a skipped APIService", "err", err)
			}
			writeJSON(w, http.StatusOK, &metav1.APIResourceList{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: c.api.String(), APIResources: []metav1.APIResource{},
			})
			return true
		}
		// The aggregator takes a 404 to mean that the server has no aggregated discovery, and no OpenAPI.
		notFound = notFound || called == "/apis" || strings.HasPrefix(called, "/openapi/") || strings.HasPrefix(called, root+"/")
	}
	// An admission webhook of the same Service may have its path inside the API's.
	if !notFound || len(namesAt(callers, called)) > 0 {
		return false
	}
	writeJSON(w, http.StatusNotFound, &metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure,
		Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound, Message: "this API is answered as empty: " + refusal(service),
	})
	return true
}
