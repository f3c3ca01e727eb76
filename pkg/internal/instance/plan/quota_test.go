package plan

import (
	"testing"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

func TestRunsQuotaController(t *testing.T) {
	for controllers, want := range map[string]bool{"*,-ttl": true, "resourcequota": true, "*,-resourcequota-controller": false, "deployment": false} {
		cluster := &v1alpha1.KwokctlConfiguration{
			Options:           v1alpha1.KwokctlOptions{Components: []string{componentname.KubeControllerManager}},
			ComponentsPatches: []v1alpha1.ComponentPatch{{Name: componentname.KubeControllerManager, ExtraArgs: arguments{{Key: "controllers", Value: &controllers}}}},
		}
		if got := RunsQuotaController(cluster); got != want {
			t.Errorf("controllers=%s: got %t", controllers, got)
		}
	}
	if RunsQuotaController(&v1alpha1.KwokctlConfiguration{}) {
		t.Error("a cluster with no controller manager runs it")
	}
}
