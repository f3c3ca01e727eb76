package virtualtime

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/watchtime"
)

// streamWriter is what the API server's filters need of a response to a watch.
type streamWriter interface {
	http.ResponseWriter
	http.Flusher
	CloseNotify() <-chan bool
}

// withWatchTimes, inside, tells the time in each watch that asks for it.
func withWatchTimes(inner http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if stream, can := w.(streamWriter); can && r.Header.Get(watchtime.Header) != "" && r.URL.Query().Get("watch") == "true" {
			w = &timedWatch{streamWriter: stream}
		}
		inner.ServeHTTP(w, r)
	})
}

// timedWatch relies on a watch in JSON having one event on each line.
type timedWatch struct {
	streamWriter
	failed, midLine bool
	told            time.Time
}

func (w *timedWatch) WriteHeader(status int) {
	w.failed = status != http.StatusOK
	w.streamWriter.WriteHeader(status)
}

func (w *timedWatch) Write(data []byte) (int, error) {
	if len(data) == 0 || w.failed || !strings.HasPrefix(w.Header().Get("Content-Type"), "application/json") {
		return w.streamWriter.Write(data)
	}
	if now := time.Now(); !w.midLine && !now.Equal(w.told) {
		if _, err := fmt.Fprintln(w.streamWriter, watchtime.Event(now)); err != nil {
			return 0, err
		}
		w.told = now
	}
	w.midLine = data[len(data)-1] != '\n'
	return w.streamWriter.Write(data)
}
