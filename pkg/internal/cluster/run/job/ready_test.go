package job

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestParseReadyCheck(t *testing.T) {
	for text, want := range map[string]string{
		"8081":       "localhost:8081",
		":8081":      "localhost:8081",
		"[::1]:8081": "[::1]:8081",
		"https://me:secret@localhost:9443/readyz?token=secret": "https://localhost:9443/readyz",
	} {
		if got, err := ParseReadyCheck(text); err != nil || got.String() != want {
			t.Errorf("%s: got %s and %v, want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "0", "65536", "-1", "localhost", "localhost:8081/readyz", "tcp://localhost:1", "http://", "http://localhost:65536"} {
		if got, err := ParseReadyCheck(text); err == nil {
			t.Errorf("%q: got %s, want an error", text, got)
		}
	}
}

// readyJob checks a server that is ready from its third request on, at /readyz only.
func readyJob(t *testing.T, path string, timeout time.Duration) (Job, *atomic.Int32) {
	t.Helper()
	requests := new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if requests.Add(1) < 3 || request.URL.Path != "/readyz" {
			response.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return Job{Ready: []ReadyCheck{testutil.Must(ParseReadyCheck(server.URL + path))(t)}, ReadyTimeout: timeout}, requests
}

func TestAwaitReadyRepeatsUntilSuccess(t *testing.T) {
	job, requests := readyJob(t, "/readyz", waitTimeout)
	if err := job.awaitReady(t.Context(), nil); err != nil || requests.Load() < 3 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestAwaitReadyTimesOutWithoutTheQuery(t *testing.T) {
	job, _ := readyJob(t, "/never?token=secret", 50*time.Millisecond)
	if err := job.awaitReady(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "/never is not ready after 50ms") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherProgramOnThePortIsRefused(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	job := Job{Ready: []ReadyCheck{testutil.Must(ParseReadyCheck(server.Listener.Addr().String()))(t)}}
	if err := job.requireNotReady(t.Context()); err == nil || !strings.Contains(err.Error(), "answers before any --with has started") {
		t.Errorf("got %v", err)
	}
}
