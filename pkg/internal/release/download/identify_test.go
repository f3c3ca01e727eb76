package download

import (
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/Masterminds/semver/v3"
)

func wantVersion(t *testing.T, got *semver.Version, want string) {
	t.Helper()
	if got == nil && want != "" || got != nil && got.String() != want {
		t.Fatalf("version %v, want %q", got, want)
	}
}

func TestBuiltFrom(t *testing.T) {
	const kubernetes = "dep\tk8s.io/kubernetes\tv1.35.2\n"
	const both = kubernetes + "dep\tgo.etcd.io/etcd/server/v3\tv3.6.5\n"
	for name, tc := range map[string]struct{ info, component, want string }{
		"dependency":         {both, "kube-scheduler", "1.35.2"},
		"etcd":               {both, "etcd", "3.6.5"},
		"replaced by a fork": {kubernetes + "=>\tgithub.com/k3s-io/kubernetes\tv1.34.1-k3s1\t\n", "kubectl", "1.34.1"},
		"replaced by a path": {kubernetes + "=>\t../kubernetes\t(devel)\t\n", "kubectl", ""},
		"after a tag":        {"mod\tk8s.io/kubernetes\tv1.33.5-0.20250814054738-aff517cb15d0+dirty\t\n", "kubectl", "1.33.4"},
		"after no tag":       {"mod\tk8s.io/kubernetes\tv0.0.0-20250814054738-aff517cb15d0+dirty\t\n", "kubectl", ""},
		"linker flags":       {"mod\tk8s.io/kubernetes\t(devel)\t\nbuild\t-ldflags=\"-X 'k8s.io/component-base/version.gitVersion=v1.25.3' -s\"\n", "kubectl", "1.25.3"},
	} {
		t.Run(name, func(t *testing.T) {
			info, err := debug.ParseBuildInfo(tc.info)
			testutil.NoError(t, err)
			wantVersion(t, builtFrom(info, tc.component), tc.want)
		})
	}
}

func TestIdentifyByRunning(t *testing.T) {
	for name, tc := range map[string]struct{ program, component, want, err string }{
		"release":        {program: prints("a warning\nKubernetes v1.33.4"), want: "1.33.4"},
		"vendor's":       {program: prints("Kubernetes v1.33.4-eks-1a2b3c"), want: "1.33.4"},
		"candidate":      {program: prints("Kubernetes v1.35.0-rc.1.12+abcdef"), want: "1.35.0-rc.1"},
		"plugins":        {program: prints("Kubernetes v0.35.7"), want: "1.35.0"},
		"dated":          {program: prints("Kubernetes v0.0.20260101")},
		"unstamped":      {program: prints("Kubernetes v0.0.0-master+$Format:%H$")},
		"own numbering":  {program: prints("Kubernetes v0.3.0")},
		"no such flag":   {program: prints("unknown flag") + "exit 2"},
		"etcd":           {program: prints("etcd Version: 3.5.21\nGo Version: go1.23.7"), component: "etcd", want: "3.5.21"},
		"kubectl":        {program: prints(`{"clientVersion": {"gitVersion": "v1.34.3"}}`), component: "kubectl", want: "1.34.3"},
		"a web page":     {program: "<html>", err: "not a program for"},
		"no interpreter": {program: "#!/no/such/shell\n", err: "interpreter"},
		"no library":     {program: prints("libx.so is missing") + "exit 127", err: "libx.so is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(filepath.Dir(write(t, filepath.Join(t.TempDir(), "p"), tc.program)))
			got, err := Identify(t.Context(), "p", tc.component)
			if tc.err != "" {
				testutil.WantError(t, err, tc.err)
				return
			}
			testutil.NoError(t, err)
			wantVersion(t, got, tc.want)
		})
	}
}
