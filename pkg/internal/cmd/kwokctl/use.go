package kwokctl

import (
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
