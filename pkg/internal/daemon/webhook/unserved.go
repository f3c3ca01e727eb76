package webhook

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kwokctl/kwokctl/pkg/internal/daemon/egress"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/report"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
)

// maxReview holds an object and its old form, each at the API server's limit, several times over.
const maxReview = 32 << 20

// Unserved stubs or refuses the calls to Services that are not forwarded and have no running pod.
type Unserved struct {
	Connect func() (dynamic.Interface, error)
	// Stub is nil unless admission webhooks and aggregated APIs are skipped.
	Stub    *Stub
	Running RunningPods
}

// Route returns the handler for a connection to the Service, or an error that says how to serve it.
func (u Unserved) Route(ctx context.Context, service types.NamespacedName) (func(net.Conn), error) {
	switch runs, err := u.Running.serve(ctx, service); {
	case err != nil:
		return nil, err
	case runs:
		return nil, fmt.Errorf("no running pod of Service %s is ready at this address; see kubectl get pods -n %s", service, service.Namespace)
	}
	client, err := u.Connect()
	if err != nil {
		return nil, err
	}
	var callers []caller
	for _, resource := range skippableResources() {
		list, err := client.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", resource.Resource, err)
		}
		for _, object := range list.Items {
			callers = append(callers, slices.DeleteFunc(callersIn(&object), func(c caller) bool { return c.service != service })...)
		}
	}
	switch {
	case len(callers) == 0:
		return nil, errors.New(refusal(service))
	case u.Stub == nil:
		return nil, fmt.Errorf("%s, or create the cluster with --unserved-webhooks skip to skip its admission webhooks and aggregated APIs", refusal(service))
	}
	return u.Stub.connectionHandler(service, callers)
}

func refusal(service types.NamespacedName) string {
	return fmt.Sprintf("no program serves Service %s, and kwokctl does not dial simulated addresses; run its pods with a --run-image that matches their whole image, "+
		"or annotate it with %s=127.0.0.1:PORT to send its calls to a local process",
		service, forward.Annotation)
}

// Stub admits every object in place of a webhook, answers an aggregated API as an empty one, and keeps a record of that.
type Stub struct {
	// Context cancels the requests.
	Context context.Context
	// Authority must be trusted by the API server: see KeepTrusted.
	Authority *pki.Pair
	Record    *Record
	Logger    *slog.Logger
}

func (s *Stub) connectionHandler(service types.NamespacedName, callers []caller) (func(net.Conn), error) {
	pair, err := s.Authority.IssueServer(Hosts(service))
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair.TLS}, MinVersion: tls.VersionTLS12}
	return egress.HTTPS(s.Context, config, s.handler(service, callers), s.Logger), nil
}

func (s *Stub) handler(service types.NamespacedName, callers []caller) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		// The next call is routed again, as the Service may be served by then.
		w.Header().Set("Connection", "close")
		if s.serveEmptyAPI(w, request, service, callers) {
			return
		}
		// v1beta1 has the same fields.
		var review admissionv1.AdmissionReview
		err := json.NewDecoder(http.MaxBytesReader(w, request.Body, maxReview)).Decode(&review)
		if err != nil || review.Kind != "AdmissionReview" || review.Request == nil {
			http.Error(w, "only admission can be skipped: "+refusal(service), http.StatusBadGateway)
			return
		}
		if err := s.Record.add(report.SkippedWebhook{Service: service.String(), Path: request.URL.Path, Webhooks: namesAt(callers, request.URL.Path)}); err != nil {
			http.Error(w, "record a skipped webhook: "+err.Error(), http.StatusInternalServerError)
			return
		}
		writeJSON(w, http.StatusOK, &admissionv1.AdmissionReview{
			TypeMeta: review.TypeMeta,
			Response: &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true},
		})
	}
}

func writeJSON(w http.ResponseWriter, code int, body runtime.Object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

// namesAt returns all the webhooks with a path, as a call does not say which one it is for.
func namesAt(callers []caller, called string) []string {
	var names []string
	for _, c := range callers {
		if c.webhook != "" && path.Join("/", c.path) == path.Join("/", called) {
			names = append(names, c.webhook)
		}
	}
	return names
}
