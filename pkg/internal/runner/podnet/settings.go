package podnet

import (
	"net/netip"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// Settings describe the addresses of one cluster.
type Settings struct {
	plan.PodNetwork
	// NodeCIDRs hold the addresses that have node ports.
	NodeCIDRs []netip.Prefix
	// Forward says which targets of annotated Services pods may reach.
	Forward simconfig.ForwardPolicy
}

// SettingsOf returns the settings of a planned cluster.
func SettingsOf(planned *plan.Plan) Settings {
	settings := Settings{PodNetwork: planned.PodNetwork, NodeCIDRs: planned.Simulator.NodeCIDRs, Forward: planned.Forward}
	settings.Forward.ListedOnly = true
	return settings
}
