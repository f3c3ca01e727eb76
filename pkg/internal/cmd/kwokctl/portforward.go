package kwokctl

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
)

func (a *app) portForward() *cobra.Command {
	return &cobra.Command{
		Use:   "port-forward COMPONENT LOCAL:PORT",
		Short: "Forward a loopback port to a component, until interrupted",
		Long: "Forward a port of 127.0.0.1 to a component, until interrupted. LOCAL may be 0 for a free one.\n" +
			"PORT is the port's name, its usual number or its present one. The component still asks for its credentials.",
		Example:           "  kwokctl port-forward kube-apiserver 6443:https\n  kwokctl port-forward prometheus 9090:9090",
		Args:              argsBetween(2, 2),
		ValidArgsFunction: a.completeFromCluster(func(c *handle.Cluster) []string { return c.Config.Options.Components }),
		RunE: a.withCluster(func(command *cobra.Command, c *handle.Cluster, args []string) error {
			first, port, _ := strings.Cut(args[1], ":")
			local, err := strconv.ParseUint(first, 10, 16)
			if err != nil || port == "" {
				return fmt.Errorf("%q is not LOCAL:PORT: give a local port up to 65535 and the component's, as in 6443:https", args[1])
			}
			return inspect.PortForward(command.Context(), c, args[0], uint16(local), port)
		}),
	}
}
