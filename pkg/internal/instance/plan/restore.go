package plan

import (
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// ForRestore returns the configuration under which a snapshot's objects are created. They have passed
// admission once, and a second time would change or refuse them, so only the plugin that keeps
// objects out of a terminating namespace runs. The API server listens on another port
// meanwhile, so that no other client bypasses admission or sees half of the snapshot.
func ForRestore(stored *v1alpha1.KwokctlConfiguration, port uint32) *v1alpha1.KwokctlConfiguration {
	cluster := *stored
	cluster.Options.KubeApiserverPort, cluster.Options.KubeAdmission = port, new(true)
	cluster.ComponentsPatches = nil
	for _, patch := range stored.ComponentsPatches {
		if patch.Name == componentname.KubeApiserver {
			patch.ExtraArgs = slices.DeleteFunc(slices.Clone(patch.ExtraArgs), func(arg argument) bool {
				return slices.Contains([]string{"secure-port", "admission-control", "enable-admission-plugins", "disable-admission-plugins"}, arg.Key)
			})
		}
		cluster.ComponentsPatches = append(cluster.ComponentsPatches, patch)
	}
	cluster.ComponentsPatches = append(cluster.ComponentsPatches, v1alpha1.ComponentPatch{
		Name: componentname.KubeApiserver, ExtraArgs: []argument{{Key: "admission-control", Value: new("NamespaceLifecycle")}},
	})
	return &cluster
}
