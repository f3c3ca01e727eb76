package controlplane

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

func TestLoopbackCarriesClientsWithTheirToken(t *testing.T) {
	authority, _, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	// As upstream's own, but nothing listens at this port.
	connection := &rest.Config{Host: "https://127.0.0.1:1", BearerToken: "own", QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
	itself := newLoopback()
	itself.serve(connection)
	client := testutil.Must(kubernetes.NewForConfig(connection))(t).RESTClient()

	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := client.Get().DoRaw(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("before the server is open, a request ended with %v", err)
	}

	itself.open(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.WriteString(w, request.Header.Get("Authorization"))
	}))
	if got := string(testutil.Must(client.Get().DoRaw(t.Context()))(t)); got != "Bearer own" {
		t.Errorf("the handler got the credentials %q", got)
	}
}
