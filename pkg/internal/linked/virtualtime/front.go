package virtualtime

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

const (
	// reactionTime is how long a client has to act on an answer or an event before the clock hurries on.
	reactionTime = 100 * time.Millisecond
	// ownReactionTime is that of kwokctl's commands and its daemon, which only read or are waited for in other ways.
	ownReactionTime = time.Millisecond
	// defaultWatchTimeout is upstream's least.
	defaultWatchTimeout = 30 * time.Minute
	// endlessWatch, in seconds, is the timeout that the API server is told, as its clock is not the client's.
	endlessWatch = "3000000000"
)

// front serves a handler of the inside to outside clients, and holds the clock for them.
func (a *Adapter) front(inner http.Handler) http.Handler {
	inner = withWatchTimes(inner)
	requests := &request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// It is complete enough also with an error, which the API server will report.
		info, _ := requests.NewRequestInfo(r)
		client, _, _ := strings.Cut(cmp.Or(r.UserAgent(), "a client at "+r.RemoteAddr), "/")
		grace, watches := graceFor(client, info), info.Verb == "watch"
		release := a.clock.Hold(client)
		defer release(grace)
		if watches {
			ctx, cancel := context.WithTimeout(r.Context(), takeTimeout(r))
			defer cancel()
			r = r.WithContext(ctx)
			r.Header.Del("Accept-Encoding") // A bookmark must be readable below.
			// The client needs time to watch again.
			defer func() { a.clock.Hold(client)(min(grace, reactionTime/10)) }()
		}
		a.clock.ServeHTTP(inner, w, r, func(chunk []byte) func() {
			if watches && isBookmark(chunk) {
				return func() { release(grace) }
			}
			sent := a.clock.Hold(client)
			return func() {
				if release(grace); watches {
					sent(grace)
				}
				sent(0)
			}
		})
	})
}

// graceFor is zero for requests that controllers make all the time, and that lead to no others.
func graceFor(client string, info *request.RequestInfo) time.Duration {
	switch {
	case info.Resource == "leases", info.Resource == "events" && info.Verb != "watch":
		return 0
	case !info.IsResourceRequest && sets.New("metrics", "healthz", "readyz", "livez", "health").Has(path.Base(info.Path)):
		return 0
	case client == "kwokctl" || client == "kwok-controller":
		return ownReactionTime
	}
	return reactionTime
}

// takeTimeout removes a watch's timeout from its request, to be kept in real time. A client
// takes a watch that ends within a real second for a failure, and lists everything again.
func takeTimeout(r *http.Request) time.Duration {
	query := r.URL.Query()
	seconds, err := strconv.ParseInt(cmp.Or(query.Get("timeoutSeconds"), "0"), 10, 32)
	if err != nil || seconds < 0 {
		return defaultWatchTimeout
	}
	query.Set("timeoutSeconds", endlessWatch)
	r.URL.RawQuery = query.Encode()
	return cmp.Or(time.Duration(seconds)*time.Second, defaultWatchTimeout)
}

// isBookmark reads the type of a watch event, which comes first in JSON and protobuf. The end of the initial events is no idle bookmark.
func isBookmark(event []byte) bool {
	return bytes.Contains(event[:min(len(event), 24)], []byte("BOOKMARK")) && !bytes.Contains(event, []byte("initial-events-end"))
}
