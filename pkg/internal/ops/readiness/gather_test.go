package readiness

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// refusing forbids listing pods while the response for Jobs is in flight, which a real server cannot be made to do.
type refusing struct{ underWay chan struct{} }

func (r refusing) RoundTrip(request *http.Request) (*http.Response, error) {
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader("{}"))}
	switch {
	case strings.HasSuffix(request.URL.Path, "/jobs"):
		body, writer := io.Pipe()
		response.Body = body
		go func() {
			_, _ = io.WriteString(writer, "{")
			close(r.underWay)
			<-request.Context().Done()
			_ = writer.CloseWithError(request.Context().Err())
		}()
	case strings.HasSuffix(request.URL.Path, "/pods"):
		<-r.underWay
		response.StatusCode = http.StatusForbidden
	}
	return response, nil
}

func TestForbiddenIsOneErrorWithAHint(t *testing.T) {
	client, err := kubernetes.NewForConfig(&rest.Config{Host: "http://127.0.0.1", QPS: -1, Transport: refusing{make(chan struct{})}})
	if err != nil {
		t.Fatal(err)
	}
	log := funcr.New(func(_, line string) { t.Errorf("logged %s", line) }, funcr.Options{})
	_, err = Gather(logr.NewContext(t.Context(), log), Client{Typed: client}, Scope{Namespace: "shop"})
	if err == nil || !strings.HasPrefix(err.Error(), "list pods: ") || !strings.Contains(err.Error(), "get the right") {
		t.Errorf("got %v", err)
	}
}
