package inprocess

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

type contextKey string

func call(ctx context.Context, t *testing.T, method string, handler http.HandlerFunc) (*http.Response, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(ctx, method, "https://host/path?a=b", strings.NewReader("hello"))
	if err != nil {
		t.Fatal(err)
	}
	base := context.WithValue(context.Background(), contextKey("server"), "s")
	return (&Transport{Handler: handler, BaseContext: base}).RoundTrip(request)
}

func TestWholeResponse(t *testing.T) {
	ctx := context.WithValue(t.Context(), contextKey("client"), "c")
	response, err := call(ctx, t, http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Seen", "yes")
		w.WriteHeader(http.StatusCreated)
		w.(http.Flusher).Flush()
		_, _ = fmt.Fprintln(w, r.Host, r.RequestURI, string(body), r.Context().Value(contextKey("server")), r.Context().Value(contextKey("client")))
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	if got, want := string(body), "host /path?a=b hello s <nil>\n"; got != want {
		t.Errorf("body = %q, want %q", got, want)
	}
	if response.Status != "201 Created" || response.Header.Get("X-Seen") != "yes" {
		t.Errorf("status %q, header %v", response.Status, response.Header)
	}
}

func TestStreamEndsWhenTheClientLeaves(t *testing.T) {
	for _, how := range []string{"close", "cancel"} {
		t.Run(how, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ended := make(chan struct{})
			response, err := call(ctx, t, http.MethodGet, func(w http.ResponseWriter, r *http.Request) {
				defer close(ended)
				for r.Context().Err() == nil {
					_, _ = io.WriteString(w, "event\n")
					w.(http.Flusher).Flush()
				}
			})
			if err != nil {
				t.Fatal(err)
			}
			if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "event\n" {
				t.Fatalf("read %q, %v", line, err)
			}
			if how == "close" {
				_ = response.Body.Close()
			} else {
				cancel()
			}
			<-ended
		})
	}
}

func TestStreamDeliversItsTail(t *testing.T) {
	response, err := call(t.Context(), t, http.MethodGet, func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		_, _ = io.WriteString(w, "tail")
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, err := io.ReadAll(response.Body); string(body) != "tail" || err != nil {
		t.Errorf("read %q, %v", body, err)
	}
}

func TestFailedRequests(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		_, err := call(t.Context(), t, method, func(http.ResponseWriter, *http.Request) { panic("boom") }) //nolint:bodyclose // There is no response.
		if err == nil || !strings.Contains(err.Error(), "boom") {
			t.Errorf("a panic in a %s gave %v", method, err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		_, err = call(ctx, t, method, func(_ http.ResponseWriter, r *http.Request) { //nolint:bodyclose // There is no response.
			cancel()
			if <-r.Context().Done(); method == http.MethodGet {
				<-t.Context().Done() // Its caller does not wait for the handler.
			}
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled %s gave %v", method, err)
		}
	}
}
