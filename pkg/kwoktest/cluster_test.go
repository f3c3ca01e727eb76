//go:build e2e

package kwoktest_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/pkg/kwoktest"
)

const (
	widgets = "/apis/example.test/v1/namespaces/default/widgets"
	widget  = `{"apiVersion":"example.test/v1","kind":"Widget","metadata":{"name":"w"}}`
)

func TestNodesVersionAndCRDs(t *testing.T) {
	t.Parallel()
	crd, err := os.ReadFile("testdata/crd.yaml")
	must(t, err)
	awkward := filepath.Join(t.TempDir(), `a, "b" $c.yaml`)
	must(t, os.WriteFile(awkward, crd, 0o600))
	cluster := kwoktest.New(t, kwoktest.WithNodes(3), kwoktest.WithVersion("1.35"), kwoktest.WithCRDs(awkward))

	wantText(t, request(t, cluster, http.MethodGet, "/apis/example.test/v1", ""), `"widgets"`)
	wantText(t, request(t, cluster, http.MethodGet, "/version", ""), `"v1.35.`)
	wantText(t, request(t, cluster, http.MethodPost, widgets, widget), `"uid"`)
	ready := kwokctl(t, cluster, "kubectl", "get", "nodes", `-o=jsonpath={..conditions[?(@.type=="Ready")].status}`)
	if ready != "True True True" {
		t.Errorf("the nodes' readiness is %q", ready)
	}
	if _, err := cluster.Kwokctl(context.Background(), "kubectl", "get", "node", "absent"); err == nil {
		t.Error("a failed command gave no error")
	} else {
		wantText(t, err.Error(), "kwokctl kubectl get node absent", `"absent" not found`)
	}
}

func TestChart(t *testing.T) {
	t.Parallel()
	helm := os.Getenv("KWOKCTL_TEST_HELM")
	if helm == "" && os.Getenv("CI") == "" {
		t.Skip("this test needs Helm: export KWOKCTL_TEST_HELM=$(.ci/helm)")
	}
	cluster := kwoktest.New(t, kwoktest.WithFlags("--helm-binary", helm), kwoktest.WithChart("testdata/chart", "namespace=test", "set=colour=blue"))
	wantText(t, request(t, cluster, http.MethodGet, "/api/v1/namespaces/test/configmaps/paint", ""), `"colour":"blue"`)
}

func TestWithoutControllersAndStop(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(context.Background())
	cluster, err := kwoktest.Start(ctx, kwoktest.WithoutControllers())
	cancel()
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })

	if got := kwokctl(t, cluster, "get", "components"); got != "etcd\nkube-apiserver\n" {
		t.Errorf("the components are %q", got)
	}
	kwokctl(t, cluster, "kubectl", "create", "namespace", "fresh")
	kwokctl(t, cluster, "kubectl", "run", "web", "--namespace=fresh", "--image=example.test/web")
	must(t, cluster.Stop())
	if _, err := os.Stat(cluster.Kubeconfig); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the kubeconfig outlives the cluster: %v", err)
	}
}

func TestWebhooksOfParallelTests(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"first", "second"} {
		refusal := "refused by the " + name
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := kwoktest.New(t, kwoktest.WithCRDs("testdata/crd.yaml"),
				kwoktest.WithManifests("testdata/webhook.yaml"), kwoktest.WithWebhooks("default/guard"))
			serveRefusals(t, cluster.Webhook("default/guard"), refusal)
			wantText(t, request(t, cluster, http.MethodPost, widgets, widget), refusal)
		})
	}
}

func serveRefusals(t *testing.T, webhook kwoktest.Webhook, message string) {
	t.Helper()
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"` +
			review.Request.UID + `","allowed":false,"status":{"message":"` + message + `"}}}`))
	})}
	listener, err := net.Listen("tcp", webhook.Addr())
	must(t, err)
	go func() {
		err := server.ServeTLS(listener, filepath.Join(webhook.CertDir, "tls.crt"), filepath.Join(webhook.CertDir, "tls.key"))
		if !errors.Is(err, http.ErrServerClosed) {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { _ = server.Close() })
}

func TestFailedStart(t *testing.T) {
	other := filepath.Join(t.TempDir(), "kwokctl")
	must(t, os.WriteFile(other, []byte("#!/bin/sh\necho 'unknown command \"run\" for \"kwokctl\"' >&2; exit 1\n"), 0o700))
	for _, test := range []struct {
		name    string
		env     map[string]string
		options []kwoktest.Option
		timeout time.Duration
		want    []string
	}{
		{name: "no binary", env: map[string]string{"KWOKCTL_BINARY": "", "PATH": t.TempDir()},
			want: []string{"not found in $PATH", "go install github.com/", "KWOKCTL_BINARY"}},
		{name: "wrong variable", env: map[string]string{"KWOKCTL_BINARY": "bin/absent"},
			want: []string{"$KWOKCTL_BINARY", "bin/absent", "absolute path"}},
		{name: "another kwokctl on PATH", env: map[string]string{"KWOKCTL_BINARY": "", "PATH": filepath.Dir(other)},
			want: []string{other + " has no `run` command", "go install github.com/"}},
		{name: "missing manifest", options: []kwoktest.Option{kwoktest.WithManifests("absent.yaml")},
			want: []string{"absent.yaml", "check the path"}},
		{name: "missing program", options: []kwoktest.Option{kwoktest.WithRunImage("*/manager:*", "./absent")},
			want: []string{"--run-image"}}, // Where no pod can run, the error says that first.
		{name: "negative nodes", options: []kwoktest.Option{kwoktest.WithNodes(-1)}, want: []string{"--nodes"}},
		{name: "unknown flag", options: []kwoktest.Option{kwoktest.WithFlags("--absent")}, want: []string{"unknown flag: --absent"}},
		{name: "Service with no namespace", options: []kwoktest.Option{kwoktest.WithWebhooks("guard")},
			want: []string{"NAMESPACE/NAME", `"guard"`}},
		{name: "missing Service", options: []kwoktest.Option{kwoktest.WithoutControllers(), kwoktest.WithWebhooks("default/absent")},
			want: []string{`"absent" not found`, "WithManifests"}},
		{name: "deadline", options: []kwoktest.Option{kwoktest.WithNodes(100_000)}, timeout: time.Second,
			want: []string{context.DeadlineExceeded.Error()}},
	} {
		t.Run(test.name, func(t *testing.T) {
			workDir, tempDir := t.TempDir(), t.TempDir()
			t.Setenv("KWOK_WORKDIR", workDir)
			t.Setenv("TMPDIR", tempDir)
			for name, value := range test.env {
				t.Setenv(name, value)
			}
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			if test.timeout > 0 {
				ctx, cancel = context.WithTimeout(ctx, test.timeout)
				defer cancel()
			}
			cluster, err := kwoktest.Start(ctx, test.options...)
			if err == nil {
				t.Fatal("the cluster started; stopping it gave:", cluster.Stop())
			}
			wantText(t, err.Error(), test.want...)
			if !strings.HasPrefix(err.Error(), "kwoktest: ") {
				t.Errorf("the error does not say whose it is: %v", err)
			}
			if left := leftovers(t, workDir, tempDir); left != "" {
				t.Error(left)
			}
		})
	}
}
