package virtualclock

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// serve has a handler of the inside answer a real socket.
func serve(t *testing.T, clock *Clock, inner http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		clock.ServeHTTP(inner, w, r, func([]byte) func() { return func() {} })
	}))
	t.Cleanup(server.Close)
	return server
}

func post(t *testing.T, client *http.Client, url, content string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func TestServeEchoesAnySize(t *testing.T) {
	server := serve(t, start(t, Options{}), func(w http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body)
		w.Header().Set("Answer", "yes")
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.Copy(w, struct{ io.Reader }{bytes.NewReader(content)})
	})
	for _, size := range []int{0, 10, smallBody + 1, 4 * sendWindow} {
		sent := strings.Repeat("x", size)
		response := post(t, server.Client(), server.URL, sent)
		got, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil || string(got) != sent || response.StatusCode != http.StatusTeapot || response.Header.Get("Answer") != "yes" {
			t.Errorf("%d bytes came back as %d, with the error %v, the status %d and the header %v", size, len(got), err, response.StatusCode, response.Header)
		}
	}
}

func TestOpenStreamLetsTheClockMove(t *testing.T) {
	clock, left := start(t, Options{}), make(chan struct{})
	server := serve(t, clock, func(w http.ResponseWriter, r *http.Request) {
		defer close(left)
		w.(http.Flusher).Flush()
		time.Sleep(time.Hour)
		_, _ = io.WriteString(w, "an hour\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	response := post(t, server.Client(), server.URL, "")
	mustAdvance(t, clock, 2*time.Hour)
	if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "an hour\n" {
		t.Errorf("read %q and the error %v", line, err)
	}
	_ = response.Body.Close()
	<-left
}

func TestClientThatStopsReadingIsDropped(t *testing.T) {
	clock, dropped := start(t, Options{}), make(chan error, 1)
	server := serve(t, clock, func(w http.ResponseWriter, _ *http.Request) {
		var err error
		for chunk := make([]byte, sendWindow); err == nil; time.Sleep(time.Second) {
			_, err = w.Write(chunk)
		}
		dropped <- err
	})
	response := post(t, server.Client(), server.URL, "")
	defer func() { _ = response.Body.Close() }()
	mustAdvance(t, clock, time.Hour)
	if err := <-dropped; err != errTooSlow { //nolint:errorlint // Nothing wraps it.
		t.Errorf("the handler's write gave %v", err)
	}
}

func TestHijackedConnection(t *testing.T) {
	clock := start(t, Options{})
	server := serve(t, clock, func(w http.ResponseWriter, _ *http.Request) {
		taken, buffered, err := w.(http.Hijacker).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = taken.Close() }()
		line, _ := buffered.ReadString('\n')
		_, _ = io.WriteString(taken, strings.ToUpper(line))
	})
	client, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	_, _ = io.WriteString(client, "GET / HTTP/1.1\r\nHost: a\r\n\r\nsent ")
	mustAdvance(t, clock, time.Hour)
	_, _ = io.WriteString(client, "late\n")
	if got, err := io.ReadAll(client); string(got) != "SENT LATE\n" {
		t.Errorf("read %q and the error %v", got, err)
	}
}

func TestRequestsFromInsideDoNotTimeOutInAHurry(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(50 * time.Millisecond)
		_, _ = io.WriteString(w, "answer")
	}))
	defer server.Close()
	clock := start(t, Options{})
	clock.SetSpeed(1e9)
	defer clock.SetSpeed(1)
	for name, transport := range map[string]http.RoundTripper{
		"round tripper": clock.RoundTripper(server.Client().Transport),
		"dialer":        &http.Transport{DialContext: clock.RequestDialer((&net.Dialer{}).DialContext)},
	} {
		inside(t, clock, func() {
			// The second call finds a connection that was idle for a while.
			for range 2 {
				response, err := (&http.Client{Transport: transport, Timeout: 10 * time.Second}).Get(server.URL) //nolint:noctx // The test's is of the outside.
				if err != nil {
					t.Errorf("%s: %v", name, err)
					return
				}
				if got, err := io.ReadAll(response.Body); string(got) != "answer" {
					t.Errorf("%s: read %q and the error %v", name, got, err)
				}
				_ = response.Body.Close()
				time.Sleep(time.Hour)
			}
		})
	}
}
