package download

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

const retriedProgram = "#!/bin/sh\necho whole\n"

// flakySite serves /p and its digest, but lets fail answer the first requests for one of them.
func flakySite(t *testing.T, path string, failures int32, fail http.HandlerFunc) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == path && requests.Add(1) <= failures {
			fail(w, r)
			return
		}
		_, _ = io.WriteString(w, map[string]string{"/p": retriedProgram, "/p.sha256": sum(retriedProgram)}[r.URL.Path])
	}))
	// net/http itself repeats a request that fails on a reused connection.
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL + "/p", requests
}

func answers(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func TestTransientFailuresAreRetried(t *testing.T) {
	sendPart := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(retriedProgram)))
		_, _ = io.WriteString(w, retriedProgram[:4])
		_ = http.NewResponseController(w).Flush()
	}
	for name, fail := range map[string]http.HandlerFunc{
		"429": answers(http.StatusTooManyRequests), "500": answers(http.StatusInternalServerError), "503": answers(http.StatusServiceUnavailable),
		"cut before the answer": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cut in the body":       sendPart,
		"reset in the body": func(w http.ResponseWriter, r *http.Request) {
			sendPart(w, r)
			if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_ = connection.(*net.TCPConn).SetLinger(0)
				_ = connection.Close()
			}
		},
	} {
		for _, path := range []string{"/p", "/p.sha256"} {
			t.Run(name+path, func(t *testing.T) {
				cache := Cache{Dir: t.TempDir(), RetryDelay: time.Millisecond}
				url, requests := flakySite(t, path, maxAttempts, fail)
				_, err := cache.Fetch(t.Context(), url, true)
				testutil.WantError(t, err, "after 4 attempts, ")
				wantEntries(t, cache.Dir, 0)

				requests.Store(1)
				got, err := cache.Fetch(t.Context(), url, true)
				testutil.NoError(t, err)
				wantProgram(t, got.Path, retriedProgram)
			})
		}
	}
}

func TestMissingFileIsNotRetried(t *testing.T) {
	url, requests := flakySite(t, "/p", 1, answers(http.StatusNotFound))
	_, err := Cache{Dir: t.TempDir()}.Fetch(t.Context(), url, true)
	if testutil.WantError(t, err, "404"); requests.Load() != 1 {
		t.Errorf("got %d requests", requests.Load())
	}
}

func TestRetryAfterIsObeyedUpToALimit(t *testing.T) {
	for header, want := range map[string]time.Duration{"7": 7 * time.Second, "86400": maxRetryAfter, "Fri, 01 Jan 2100 00:00:00 GMT": maxRetryAfter} {
		url, _ := flakySite(t, "/p", 1, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		ctx, cancel := context.WithCancelCause(t.Context())
		var got time.Duration
		_, err := Cache{Dir: t.TempDir(), OnRetry: func(_ error, delay time.Duration) {
			got = delay
			cancel(errors.New("interrupted"))
		}}.Fetch(ctx, url, true)
		cancel(nil)
		if testutil.WantError(t, err, "interrupted"); got != want {
			t.Errorf("%s: got a wait of %s, want %s", header, got, want)
		}
	}
}
