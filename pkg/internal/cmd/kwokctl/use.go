package kwokctl

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/access"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
)

// withCluster opens the cluster that --name chooses, and then runs a command on it.
func (a *app) withCluster(run func(command *cobra.Command, c *handle.Cluster, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := a.manager.Open(a.name)
		if err != nil {
			return err
		}
		return run(command, c, args)
	}
}

func (a *app) kubectl() *cobra.Command {
	return &cobra.Command{
		Use:                "kubectl [ARGUMENT...]",
		Short:              "Run the built-in kubectl against a cluster",
		Long:               "Run the built-in kubectl against a cluster. kwokctl's own flags go before the word kubectl.",
		Example:            "  kwokctl kubectl get nodes\n  kwokctl --name ci kubectl apply -f app.yaml",
		DisableFlagParsing: true,
		RunE: a.withCluster(func(command *cobra.Command, c *handle.Cluster, args []string) error {
			return access.Kubectl(command.Context(), c, args, a.Kubectl)
		}),
	}
}

func (a *app) logs() *cobra.Command {
	command := &cobra.Command{
		Use:               "logs COMPONENT|audit|daemon",
		Short:             "Print the log of a component, the audit log or the daemon's own",
		Example:           "  kwokctl logs kube-scheduler -f",
		Args:              argsBetween(1, 1),
		ValidArgsFunction: a.completeFromCluster((*handle.Cluster).LogNames),
	}
	follow := command.Flags().BoolP("follow", "f", false, "Keep printing new lines until interrupted")
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, args []string) error {
		return inspect.Logs(command.Context(), c, args[0], *follow, a.Out)
	})
	return command
}

func (a *app) exportLogs() *cobra.Command {
	return &cobra.Command{
		Use:     "logs [DIRECTORY]",
		Short:   "Copy a cluster's configuration and logs to DIRECTORY/NAME",
		Example: "  kwokctl export logs ./artifacts",
		Args:    argsBetween(0, 1),
		RunE: a.withCluster(func(command *cobra.Command, c *handle.Cluster, args []string) error {
			return inspect.ExportLogs(command.Context(), c, append(args, "")[0])
		}),
	}
}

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
