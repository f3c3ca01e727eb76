package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

func TestEachRepositoryIsChecked(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	routes := http.NewServeMux()
	routes.Handle("/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	routes.HandleFunc("POST /v2/denied/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	routes.HandleFunc("PUT /", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it published %s", r.URL) })
	server := httptest.NewServer(routes)
	defer server.Close()
	allowed, denied := server.Listener.Addr().String()+"/allowed:v1", server.Listener.Addr().String()+"/denied:v1"

	if err := check([]string{allowed}); err != nil {
		t.Error(err)
	}
	if err := check([]string{allowed, denied}); err == nil || !strings.Contains(err.Error(), denied+" cannot be pushed") {
		t.Errorf("got %v", err)
	}
}
