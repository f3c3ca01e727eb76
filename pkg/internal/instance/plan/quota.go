package plan

import (
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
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
	// As upstream reads the list: the first mention of the controller decides, and otherwise the star.
	for _, name := range chosen {
		if plain, disabled := strings.CutPrefix(name, "-"); plain == "resourcequota" || plain == "resourcequota-controller" {
			return !disabled
		}
	}
	return len(chosen) == 0 || slices.Contains(chosen, "*")
}
