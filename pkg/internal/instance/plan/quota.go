package plan

import (
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// RunsQuotaController reports whether anything will fill in the status of a ResourceQuota.
func RunsQuotaController(cluster *v1alpha1.KwokctlConfiguration) bool {
	b := builder{cluster: cluster, options: cluster.Options}
	if !b.has(componentname.KubeControllerManager) {
		return false
	}
	var chosen []string
	for _, argument := range (defaults{}).with(b.extraArgs(componentname.KubeControllerManager)) {
		if argument.Key == "controllers" && argument.Value != nil {
			chosen = append(chosen, strings.Split(*argument.Value, ",")...)
		}
	}
	return config.RunsController(chosen, "resourcequota", "resourcequota-controller")
}
