package download

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/google/go-cmp/cmp"
)

func TestScan(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	for path, answer := range map[string]string{
		"kube-apiserver":                 "Kubernetes v1.30.0",
		"bin/etcd":                       "etcd Version: 3.5.21",
		"bin/kube-scheduler":             "Kubernetes v0.0.0-master",
		"k8s/1.32.0-linux-amd64/kubectl": `"gitVersion": "v1.32.0"`,
		"too/far/down/kube-apiserver":    "Kubernetes v1.29.0",
	} {
		write(t, filepath.Join(dir, path), prints(answer))
	}
	write(t, filepath.Join(elsewhere, "bin/kube-scheduler"), prints("Kubernetes v1.31.0"))
	testutil.NoError(t, os.Symlink(elsewhere, filepath.Join(dir, "1.31")))
	testutil.NoError(t, os.Symlink(".", filepath.Join(dir, "loop")))

	found, err := Scan(t.Context(), []string{dir, dir + "/bin"})
	testutil.NoError(t, err)
	var got []string
	for _, f := range found {
		got = append(got, f.Component+" "+f.Version.String()+" "+strings.TrimPrefix(f.Path, dir))
	}
	want := []string{
		"kube-apiserver 1.30.0 /kube-apiserver",
		"etcd 3.5.21 /bin/etcd",
		"kube-scheduler 1.31.0 /1.31/bin/kube-scheduler",
		"kubectl 1.32.0 /k8s/1.32.0-linux-amd64/kubectl",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func TestScanErrors(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/other/kubelet", prints("Kubernetes v1.30.0"))
	write(t, dir+"/broken/etcd", "<html>")
	write(t, dir+"/unknown/etcd", prints("hello"))
	testutil.NoError(t, os.Chmod(write(t, dir+"/unzipped/etcd", prints("etcd Version: 3.5.21")), 0o644))
	for name, want := range map[string]string{
		"missing": "no such file", "other": "has none of", "broken": "not a program", "unknown": "does not tell its version", "unzipped": "chmod +x",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Scan(t.Context(), []string{filepath.Join(dir, name)})
			testutil.WantError(t, err, want)
		})
	}
}

func TestScanRealReleases(t *testing.T) {
	dir := os.Getenv("KWOKCTL_TEST_RELEASES")
	if dir == "" && os.Getenv("CI") != "" {
		t.Fatal("KWOKCTL_TEST_RELEASES is not set")
	} else if dir == "" {
		t.Skip("needs real releases: export KWOKCTL_TEST_RELEASES=$(.ci/kubernetes-releases)")
	}
	found, err := Scan(t.Context(), []string{dir})
	testutil.NoError(t, err)
	programs, err := filepath.Glob(filepath.Join(dir, "*", "bin", "kube-apiserver"))
	testutil.NoError(t, err)
	if len(found) < 4*len(programs) {
		t.Errorf("found only %v in %d releases", found, len(programs))
	}
	for _, f := range found {
		if f.Component != etcd {
			wantVersion(t, f.Version, filepath.Base(filepath.Dir(filepath.Dir(f.Path))))
		}
	}
}
