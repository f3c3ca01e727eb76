//go:build e2e

package kwoktest_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/kwoktest"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "kwoktest-work-")
	if err != nil {
		log.Fatal(err)
	}
	if err := os.Setenv("KWOK_WORKDIR", dir); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	m.Run()
}

// request returns the body of the API server's answer. It spares these tests the compiling of a clientset.
func request(t *testing.T, cluster *kwoktest.Cluster, method, path, body string) string {
	t.Helper()
	client, err := rest.HTTPClientFor(cluster.Config)
	must(t, err)
	req, err := http.NewRequest(method, cluster.Config.Host+path, strings.NewReader(body))
	must(t, err)
	req.Header.Set("Content-Type", "application/json")
	response, err := client.Do(req)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	return string(answer)
}

func kwokctl(t *testing.T, cluster *kwoktest.Cluster, args ...string) string {
	t.Helper()
	output, err := cluster.Kwokctl(context.Background(), args...)
	must(t, err)
	return output
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

// eventually polls until problem returns "".
func eventually(t *testing.T, problem func() string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		last := problem()
		if last == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(last)
		}
	}
}

func listens(host string) bool {
	connection, err := net.Dial("tcp", strings.TrimPrefix(host, "https://"))
	if err == nil {
		_ = connection.Close()
	}
	return err == nil
}

// leftovers names the clusters in a work directory, and the files in a temporary one.
func leftovers(t *testing.T, workDir, tempDir string) string {
	t.Helper()
	clusters, err := filepath.Glob(filepath.Join(workDir, "clusters", "*"))
	must(t, err)
	files, err := filepath.Glob(filepath.Join(tempDir, "*"))
	must(t, err)
	if left := append(clusters, files...); len(left) > 0 {
		return "left behind: " + strings.Join(left, ", ")
	}
	return ""
}
