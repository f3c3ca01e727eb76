//go:build e2e

package e2e

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// serveOperator serves operatorHandler on loopback, with the pair in the sandbox's certs.
func (c cluster) serveOperator(name string) *httptest.Server {
	c.t.Helper()
	certs := filepath.Join(string(c.sandbox), "certs")
	pair, err := tls.LoadX509KeyPair(filepath.Join(certs, "tls.crt"), filepath.Join(certs, "tls.key"))
	if err != nil {
		c.t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(operatorHandler(name))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	c.t.Cleanup(server.Close)
	return server
}

// operatorHandler serves webhooks and an aggregated API. It puts name in every response, and admits only objects called "good".
func operatorHandler(name string) http.Handler {
	admit := func(judge func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse) http.Handler {
		return reviewer(func(review *admissionv1.AdmissionReview) error {
			response := judge(review.Request)
			response.UID, review.Response = review.Request.UID, &response
			return nil
		})
	}
	mux := http.NewServeMux()
	mux.Handle("/mutate", admit(func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: fmt.Appendf(nil, `[{"op":"add","path":"/metadata/labels","value":{"mutated":%q}}]`, name)}
	}))
	mux.Handle("/validate", admit(func(request *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: request.Name == "good", Result: &metav1.Status{Message: name + " says no"}}
	}))
	mux.Handle("/convert", reviewer(func(review *apiextensionsv1.ConversionReview) error {
		review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, raw := range review.Request.Objects {
			object := &unstructured.Unstructured{}
			if err := object.UnmarshalJSON(raw.Raw); err != nil {
				return err
			}
			object.SetAPIVersion(review.Request.DesiredAPIVersion)
			object.Object["converted"] = name
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: object})
		}
		return nil
	}))
	mux.HandleFunc("/apis/aggregated.test/v1", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"kind":"APIResourceList","apiVersion":"v1","groupVersion":"aggregated.test/v1","resources":[{"name":"greetings","kind":"Greeting","verbs":["get"]}]}`)
	})
	mux.HandleFunc("/apis/aggregated.test/v1/greetings", func(w http.ResponseWriter, request *http.Request) {
		_, _ = fmt.Fprintf(w, "%s greets %s", name, request.Header.Get("X-Remote-User"))
	})
	return mux
}

func reviewer[Review any](answer func(*Review) error) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		var review Review
		err := json.NewDecoder(request.Body).Decode(&review)
		if err == nil {
			err = answer(&review)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}
}
