package report

import (
	"cmp"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/skewcheck"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// describeComponents lists the daemon's components, or else the API server, and then those that nodes and pods reveal.
func describeComponents(own []Component, serverVersion string, objects *readiness.Objects) []Component {
	described := slices.Clone(own)
	if len(own) == 0 {
		described = append(described, Component{Name: skew.KubeApiserver, Version: serverVersion, Count: 1})
	}
	counts := map[Component]int{}
	for _, observation := range skewcheck.Observe(objects.Nodes, objects.Pods) {
		counts[Component{Name: observation.Component, Version: observation.Version}]++
	}
	observed := make([]Component, 0, len(counts))
	for component, instances := range counts {
		component.Count = instances
		observed = append(observed, component)
	}
	slices.SortFunc(observed, func(a, b Component) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), compareNatural(a.Version, b.Version))
	})
	return append(described, observed...)
}
