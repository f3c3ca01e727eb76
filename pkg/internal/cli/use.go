package cli

import (
	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/scale"
)

// withCluster opens the cluster that --name chooses, and then runs a command on it.
func (a *app) withCluster(run func(command *cobra.Command, c *cluster.Cluster, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := a.manager.Open(a.name)
		if err != nil {
			return err
		}
		return run(command, c, args)
	}
}

func (a *app) scale() *cobra.Command {
	var request scale.Request
	command := &cobra.Command{
		Use:   "scale node|pod [GROUP]",
		Short: "Grow or shrink a group of generated nodes or pods",
		Long: "Bring a group of generated nodes or pods to the given total. The oldest are kept, and none is updated.\n" +
			"Each --param is a jq program that edits the parameters; --dry-run shows the object that results.",
		Example: `  kwokctl scale node --replicas 1000
  kwokctl scale node gpu --replicas 4 --param '.allocatable["nvidia.com/gpu"]=8'
  kwokctl scale pod --replicas 100 --param '.containers[0].image="nginx"'`,
		Args:      argsBetween(1, 2),
		ValidArgs: []string{"node", "pod"},
	}
	flags := command.Flags()
	flags.Uint64Var(&request.Replicas, "replicas", 1, "Wanted total; 0 deletes the group")
	flags.IntVar(&request.SerialLength, "serial-length", cluster.DefaultSerialLength, "Least number of digits after each name; 0 for none")
	flags.StringVarP(&request.Namespace, "namespace", "n", "", "Namespace of the pods")
	flags.StringArrayVar(&request.Params, "param", nil, "jq program that edits the parameters; repeatable")
	command.RunE = a.withCluster(func(command *cobra.Command, c *cluster.Cluster, args []string) error {
		request.Resource = args[0]
		if len(args) > 1 {
			request.Name = args[1]
		}
		return c.Scale(command.Context(), request)
	})
	return command
}

func (a *app) kubectl() *cobra.Command {
	return &cobra.Command{
		Use:                "kubectl [ARGUMENT...]",
		Short:              "Run the built-in kubectl against a cluster",
		Long:               "Run the built-in kubectl against a cluster. kwokctl's own flags go before the word kubectl.",
		Example:            "  kwokctl kubectl get nodes\n  kwokctl --name ci kubectl apply -f app.yaml",
		DisableFlagParsing: true,
		RunE: a.withCluster(func(command *cobra.Command, c *cluster.Cluster, args []string) error {
			return c.Kubectl(command.Context(), args, a.Kubectl)
		}),
	}
}

func (a *app) logs() *cobra.Command {
	command := &cobra.Command{
		Use:               "logs COMPONENT|audit|daemon",
		Short:             "Print the log of a component, the audit log or the daemon's own",
		Example:           "  kwokctl logs kube-scheduler -f",
		Args:              argsBetween(1, 1),
		ValidArgsFunction: a.completeFromCluster((*cluster.Cluster).LogNames),
	}
	follow := command.Flags().BoolP("follow", "f", false, "Keep printing new lines until interrupted")
	command.RunE = a.withCluster(func(command *cobra.Command, c *cluster.Cluster, args []string) error {
		return c.Logs(command.Context(), args[0], *follow, a.Out)
	})
	return command
}

func (a *app) exportLogs() *cobra.Command {
	return &cobra.Command{
		Use:     "logs [DIRECTORY]",
		Short:   "Copy a cluster's configuration and logs to DIRECTORY/NAME",
		Example: "  kwokctl export logs ./artifacts",
		Args:    argsBetween(0, 1),
		RunE: a.withCluster(func(command *cobra.Command, c *cluster.Cluster, args []string) error {
			return c.ExportLogs(command.Context(), append(args, "")[0])
		}),
	}
}
