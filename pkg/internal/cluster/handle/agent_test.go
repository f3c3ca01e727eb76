package handle

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func TestAProgramOfAnyNameIsKwokctlToTheServer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.UserAgent())) }))
	defer server.Close()
	target, err := new(Manager).newTarget(&rest.Config{Host: server.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if agent, err := target.Client.Discovery().RESTClient().Get().DoRaw(t.Context()); err != nil || !strings.HasPrefix(string(agent), "kwokctl/") {
		t.Errorf("the server saw %q, %v", agent, err)
	}
}
