package controlplane

import (
	"bytes"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	genericapiserver "k8s.io/apiserver/pkg/server"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/scope"
)

// checkScopes refuses a rule, a Stage or another object of the simulator's whose selector is misspelt.
// Unless the client asks for strict validation, the API server drops the field before admission can
// see it, and stores an object that applies to everything. The check runs after authorization.
func checkScopes(server *genericapiserver.Config) {
	filterWrites(server, func(w http.ResponseWriter, request *http.Request, info *apirequest.RequestInfo, api http.Handler) {
		if err := checkScope(request, info, server.MaxRequestBodyBytes); err != nil {
			responsewriters.ErrorNegotiated(apierrors.NewBadRequest(err.Error()), server.Serializer, schema.GroupVersion{Version: "v1"}, w, request)
			return
		}
		api.ServeHTTP(w, request)
	})
}

// checkScope leaves the request's body to be read again.
func checkScope(request *http.Request, info *apirequest.RequestInfo, limit int64) error {
	resource := schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
	if request.Body == nil || !scope.Covers(resource) {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(request.Body, limit))
	if err != nil {
		return err
	}
	request.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), request.Body), request.Body}
	return scope.CheckBody(resource, body, info.Verb == "patch")
}
