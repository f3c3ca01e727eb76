package exposure

import (
	"net"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
)

// WarnOfPrometheus warns that the cluster's Prometheus, if it has one, needs no credentials.
func WarnOfPrometheus(c *handle.Cluster) {
	if !slices.Contains(c.Config.Options.Components, componentname.Prometheus) {
		return
	}
	where, who := plan.PrometheusListener(c.Config), "every user of this machine"
	host, port, _ := net.SplitHostPort(where) // The plan has refused a bad one.
	if port == "0" {
		where = "a free port of " + host + ", which " + c.CommandFor("get", "components", "-o", "wide") + " shows,"
	}
	if !isLoopback(host) {
		who = "other machines"
	}
	c.Console.Warn(componentname.Prometheus + " listens on " + where + " without credentials of kwokctl's: " + who + " can read the cluster's metrics")
}
