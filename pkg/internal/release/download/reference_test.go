package download

import (
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/Masterminds/semver/v3"
)

func TestProgramPath(t *testing.T) {
	for name, tc := range map[string]struct{ reference, want, err string }{
		"URL":             {reference: "https://a.invalid/v1/p", want: "/c/https/a.invalid/v1/p"},
		"dots":            {reference: "http://a.invalid/../%2e%2e/..%2f../p", want: "/c/http/a.invalid/p"},
		"member":          {reference: "http://u:p@a.invalid/a.tgz#p", want: "/c/http/a.invalid/a.tgz.members/p"},
		"dots for a host": {reference: "http://../p", err: "not a valid URL"},
		"dots in member":  {reference: "a.tgz#../p", err: "want the name of a file"},
		"other scheme":    {reference: "ftp://a.invalid/p", err: "want an http or https URL"},
		"directory":       {reference: "http://a.invalid/v1/", err: "names a directory"},
		"no member":       {reference: "a.zip", err: "a.zip#NAME"},
		"no archive":      {reference: "http://a.invalid/a.tar.xz#p", err: "only a .tar.gz"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := parse(tc.reference)
			if tc.err != "" {
				testutil.WantError(t, err, tc.err)
				return
			}
			testutil.NoError(t, err)
			if got, err := s.programPath("/c"); err != nil || got != tc.want {
				t.Fatalf("got %s, %v; want %s", got, err, tc.want)
			}
		})
	}
}

func TestMirrorsRelease(t *testing.T) {
	mirrors := Mirrors{KubePrefix: "http://a.invalid/{version}/{os}-{arch}/", EtcdPrefix: "http://a.invalid/e?token=1"}
	for name, tc := range map[string]struct {
		mirrors                        Mirrors
		component, version, goos, want string
		noDigest                       bool
	}{
		"server":           {component: "kube-apiserver", version: "1.33.4", goos: "linux", want: "https://dl.k8s.io/release/v1.33.4/bin/linux/arm64/kube-apiserver"},
		"server on macOS":  {component: "kube-scheduler", version: "v1.33.4", goos: "darwin", noDigest: true, want: "https://github.com/kwok-ci/k8s/releases/download/v1.33.4-kwok.0-darwin-arm64/kube-scheduler"},
		"kubectl on macOS": {component: "kubectl", version: "1.34.0-rc.1", goos: "darwin", want: "https://dl.k8s.io/release/v1.34.0-rc.1/bin/darwin/arm64/kubectl"},
		"etcd's image tag": {component: "etcd", version: "3.6.10-0", goos: "linux", want: "https://github.com/etcd-io/etcd/releases/download/v3.6.10/etcd-v3.6.10-linux-arm64.tar.gz#etcd"},
		"mirror":           {mirrors: mirrors, component: "kubectl", version: "1.33.4", goos: "linux", want: "http://a.invalid/v1.33.4/linux-arm64/kubectl"},
		"etcd's mirror":    {mirrors: mirrors, component: "etcd", version: "3.5.21", goos: "darwin", want: "http://a.invalid/e/etcd-v3.5.21-darwin-arm64.zip?token=1#etcd"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := tc.mirrors.Release(tc.component, semver.MustParse(tc.version), tc.goos, "arm64"); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
			if got := RequiresDigest(tc.component, tc.goos); got == tc.noDigest {
				t.Errorf("RequiresDigest = %t", got)
			}
		})
	}
}
