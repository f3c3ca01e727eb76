package kubeconfig

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// usersConfig is in the form that clientcmd writes, so it can be compared as text.
const usersConfig = `apiVersion: v1
clusters:
- cluster:
    certificate-authority: certs/ca.crt
    extensions:
    - extension:
        provider: other
      name: info
    server: https://127.0.0.1:1
  name: work
contexts:
- context:
    cluster: work
    namespace: team
    user: work
  name: work
current-context: work
kind: Config
users:
- name: work
  user:
    token: sesame
`

func entry(name string) Entry { return entryIn("/workdir", name) }

func entryIn(workdir, name string) Entry {
	pki := filepath.Join(workdir, name)
	return Entry{Name: name, Server: "https://127.0.0.1:6443", CAFile: pki + "/ca.crt", CertFile: pki + "/admin.crt", KeyFile: pki + "/admin.key"}
}

func put(t *testing.T, path, content string) string {
	t.Helper()
	testutil.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func usersFile(t *testing.T) string {
	t.Helper()
	return put(t, filepath.Join(t.TempDir(), "config"), usersConfig)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testutil.NoError(t, err)
	return string(data)
}

func stat(t *testing.T, path string) os.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	testutil.NoError(t, err)
	return info
}

// seen returns the files as kubectl merges them.
func seen(t *testing.T, files ...string) *clientcmdapi.Config {
	t.Helper()
	config, err := (&clientcmd.ClientConfigLoadingRules{Precedence: files}).Load()
	testutil.NoError(t, err)
	return config
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantNames(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testutil.NoError(t, err)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	equal(t, "files in "+dir, names, want)
}
