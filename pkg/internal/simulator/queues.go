package simulator

import "github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"

// Queues tells how the work queues stand, by name. It is empty until Run has made them.
func (s *Simulator) Queues() map[string]workloop.Progress {
	c := s.controllers.Load()
	if c == nil {
		return nil
	}
	queues := map[string]workloop.Progress{"node": c.nodes.Progress(), "pod": c.pods.Progress(), "fleet": c.fleets.Progress()}
	if c.leases != nil {
		queues["lease"] = c.leases.Progress()
	}
	return queues
}
