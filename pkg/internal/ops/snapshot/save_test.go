package snapshot

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

const servedSecrets = 5

// serveSecrets is a fake API server that fails the test unless it is only read, two objects at a time.
// beforePage gets the index of each page's first object, and may write the response itself.
func serveSecrets(t *testing.T, beforePage func(http.ResponseWriter, int) (answered bool)) *rest.Config {
	t.Helper()
	discovered := map[string]string{
		"/api":    `{"kind":"APIVersions","versions":["v1"]}`,
		"/apis":   `{"kind":"APIGroupList"}`,
		"/api/v1": `{"groupVersion":"v1","resources":[{"name":"secrets","kind":"Secret","namespaced":true,"verbs":["list","create"]}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		response.Header().Set("Content-Type", "application/json")
		answer, isDiscovery := discovered[request.URL.Path]
		if request.Method != http.MethodGet || !isDiscovery && request.URL.Query().Get("limit") != "2" {
			t.Errorf("got %s %s", request.Method, request.URL)
		}
		if !isDiscovery {
			first, _ := strconv.Atoi(request.URL.Query().Get("continue"))
			if beforePage != nil && beforePage(response, first) {
				return
			}
			answer = pageOfSecrets(first)
		}
		_, _ = response.Write([]byte(answer))
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func pageOfSecrets(first int) string {
	var items []string
	for index := first; index < min(first+2, servedSecrets); index++ {
		items = append(items, fmt.Sprintf(`{"metadata":{"name":"s%d","annotations":{"copy":"aHVudGVyMg=="}},"data":{"password":"aHVudGVyMg=="}}`, index))
	}
	next := ""
	if first+2 < servedSecrets {
		next = strconv.Itoa(first + 2)
	}
	return fmt.Sprintf(`{"metadata":{"continue":%q},"items":[%s]}`, next, strings.Join(items, ","))
}

func TestSaveReadsEveryPage(t *testing.T) {
	for name, test := range map[string]struct {
		options       SaveOptions
		start, secret string
	}{
		"all.yaml":      {SaveOptions{PageSize: 2}, header, "aHVudGVyMg=="},
		"clone.yaml.gz": {SaveOptions{PageSize: 2, WithoutSecrets: true}, "\x1f\x8b", ""},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			if count, err := Save(t.Context(), serveSecrets(t, nil), path, test.options); err != nil || count != servedSecrets {
				t.Fatalf("saved %d objects: %v", count, err)
			}
			content, err := os.ReadFile(path)
			if err != nil || !strings.HasPrefix(string(content), test.start) {
				t.Fatalf("the file starts with %.20q: %v", content, err)
			}
			_, objects := objectsOf(t, string(content))
			if len(objects) != servedSecrets {
				t.Fatalf("read %d objects", len(objects))
			}
			for _, object := range objects {
				if child(object.Object, "data")["password"] != test.secret || object.GetAnnotations()["copy"] != test.secret {
					t.Errorf("got %v", object)
				}
			}
		})
	}
}

func TestFailedSaveLeavesNoFile(t *testing.T) {
	for name, test := range map[string]struct {
		status int
		want   string
	}{
		"forbidden":   {http.StatusForbidden, "use others, or export with --exclude secrets"},
		"expired":     {http.StatusGone, "a larger --page-size"},
		"broken":      {http.StatusInternalServerError, "try again, or export with --exclude secrets"},
		"interrupted": {0, "context canceled"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			connection := serveSecrets(t, func(response http.ResponseWriter, first int) bool {
				if first > 0 && test.status == 0 {
					cancel()
				} else if first > 0 {
					response.WriteHeader(test.status)
					reason := map[int]string{http.StatusGone: "Expired"}[test.status]
					_, _ = fmt.Fprintf(response, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q}`, test.status, reason)
					return true
				}
				return false
			})
			dir := t.TempDir()
			if _, err := Save(ctx, connection, filepath.Join(dir, "all.yaml"), SaveOptions{PageSize: 2}); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
			if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
				t.Errorf("left %v: %v", left, err)
			}
		})
	}
}
