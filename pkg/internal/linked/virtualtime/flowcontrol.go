package virtualtime

import (
	"net/http"
	"strings"
	"time"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
)

// pausingTransport lets time pass for upstream's start hook of flow control. That creates an object again and again,
// with no pause, until its cache has it. But a new watch cache sends no event in its first 10 ms, which would never end.
type pausingTransport struct{ next http.RoundTripper }

func pauseAfterConflicts(next http.RoundTripper) http.RoundTripper { return pausingTransport{next} }

func (t pausingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusConflict && strings.HasPrefix(request.URL.Path, "/apis/"+flowcontrolv1.GroupName+"/") {
		time.Sleep(time.Millisecond)
	}
	return response, err
}
