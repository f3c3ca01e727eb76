package addon_test

import (
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/release/addon"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

func TestAddOnsBoundTheAPIServer(t *testing.T) {
	for _, c := range []struct {
		name, release, kubernetes string
		allowSkew                 bool
		want                      string
	}{
		{"kueue", "v0.18.1", "", false, "v1.37.2"},
		{"descheduler", "v0.36.0", "", false, "v1.36 (emulated): the closest that admits descheduler"},
		{"scheduler-plugins", "v0.34.7", "", false, "v1.35 (emulated)"},
		{"descheduler", "v0.36.0", "1.37", false, "supports Kubernetes 1.34 to 1.36, and not kube-apiserver v1.37.2\nthe nearest set that works: --kube-version 1.36\n"},
		{"descheduler", "v0.36.0", "1.37", true, "the warnings descheduler v0.36.0 supports"},
		{"kueue", "v0.19.0", "1.28", false, "kueue v0.19.0 supports Kubernetes 1.29 or newer"},
		{"kueue", "v0.9.0", "1.28", false, "asked for 1.28"},
	} {
		request := skew.Request{Catalog: skew.NewCatalog("v1.37.2", "v3.6.5"), Emulation: true, AllowSkew: c.allowSkew}
		request.AddOns = []skew.AddOn{addon.Among([]string{c.name})[0].Supports(c.release)}
		if c.kubernetes != "" {
			request.Constraints = map[string]skew.Constraint{skew.KubeApiserver: testutil.Must(skew.ParseConstraint(c.kubernetes))(t)}
		}
		solution, err := skew.Solve(request)
		server, _ := solution.Set.Get(skew.KubeApiserver)
		got := server.Label() + ": " + server.Reason + ", and the warnings " + strings.Join(solution.Warnings, "")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s %s on %q: got %q, want %q", c.name, c.release, c.kubernetes, got, c.want)
		}
	}
}
