// Package watchtime lets a watch of a cluster with a virtual clock tell when its events happened.
// The client cannot read the clock itself, as that may be hours further on when an event arrives.
package watchtime

import (
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	// Header in a request for a watch in JSON asks for an Event before the events of each instant.
	Header = "Kwokctl-Watch-Times"

	apiVersion, kind = "kwokctl.dev/v1alpha1", "WatchTime"
)

// Event is a bookmark with the time of the events after it. Its type comes late, so that it is not taken for an idle watch's bookmark.
func Event(now time.Time) string {
	return fmt.Sprintf(`{"object":{"apiVersion":%q,"kind":%q,"time":%q},"type":"BOOKMARK"}`, apiVersion, kind, now.UTC().Format(time.RFC3339Nano))
}

// Of returns the time in the object of an Event, and false for any other.
func Of(bookmark *unstructured.Unstructured) (time.Time, bool) {
	text, _ := bookmark.Object["time"].(string)
	now, err := time.Parse(time.RFC3339Nano, text)
	return now, err == nil && bookmark.GetAPIVersion() == apiVersion && bookmark.GetKind() == kind
}

// Ask wraps a client's transport, so that its requests have the Header.
func Ask(inner http.RoundTripper) http.RoundTripper { return asking{inner} }

type asking struct{ inner http.RoundTripper }

func (a asking) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(Header, "true")
	return a.inner.RoundTrip(request)
}
