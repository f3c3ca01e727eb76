package version

import (
	"os"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestLinkedReleasesAreThoseOfGoMod(t *testing.T) {
	goMod, err := os.ReadFile("../../../../go.mod")
	testutil.NoError(t, err)
	for module, want := range map[string]string{"k8s.io/kubernetes": Kubernetes, "go.etcd.io/etcd/server/v3": Etcd} {
		if !strings.Contains(string(goMod), "\t"+module+" "+want+"\n") {
			t.Errorf("go.mod does not require %s %s", module, want)
		}
	}
}
