package imagestore

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// stubTransport answers every request itself, so nothing is dialled.
type stubTransport struct{}

func (stubTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	for url, allowed := range map[string]bool{
		"http://127.0.0.1:5000": true, "http://[::1]:5000": true, "http://localhost": true, "http://registry.localhost": true,
		"https://registry.invalid": true, "http://registry.invalid": false, "http://localhost.invalid": false, "http://192.0.2.1": false,
	} {
		response, err := guardedTransport{stubTransport{}, time.Minute}.RoundTrip(httptest.NewRequest(http.MethodGet, url, nil))
		if err == nil {
			_ = response.Body.Close()
		}
		if (err == nil) != allowed {
			t.Errorf("%s: got the error %v", url, err)
		}
	}
}

func TestPodmanKeychainPrefersTheLongestMatch(t *testing.T) {
	file := filepath.Join(t.TempDir(), "auth.json")
	t.Setenv("REGISTRY_AUTH_FILE", file)
	testutil.NoError(t, os.WriteFile(file, []byte(`{"auths": {
		"a.invalid": {"username": "registry"}, "a.invalid/team": {"username": "team"}, "docker.io": {"username": "hub"}}}`), 0o600))
	for image, want := range map[string]string{"a.invalid/team/app": "team", "a.invalid/teams/app": "registry", "app": "hub", "b.invalid/team/app": ""} {
		repository := testutil.Must(Parse(image))(t).parsed.Context()
		authenticator := testutil.Must(podmanKeychain{}.Resolve(repository))(t)
		if got := testutil.Must(authenticator.Authorization())(t).Username; got != want {
			t.Errorf("%s: got the user %q, want %q", image, got, want)
		}
	}

	testutil.NoError(t, os.WriteFile(file, []byte("{"), 0o600))
	_, err := podmanKeychain{}.Resolve(testutil.Must(Parse("app"))(t).parsed.Context())
	testutil.WantError(t, err, "read podman's credentials in "+file)
}
