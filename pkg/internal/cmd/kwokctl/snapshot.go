package kwokctl

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/access"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
)

func (a *app) saveSnapshot() *cobra.Command {
	return a.withSnapshot(a.manager.SaveSnapshot, &cobra.Command{
		Use:   "save --path FILE",
		Short: "Save a cluster's objects to a new file",
		Long: "Save a cluster's objects to a new file. The etcd format is an exact copy of the database;\n" +
			"the k8s format is YAML, which can be edited and suits any cluster.",
		Example: "  kwokctl snapshot save --path cluster.db\n  kwokctl snapshot save --path cluster.yaml --format k8s",
	})
}

func (a *app) restoreSnapshot() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore --path FILE",
		Short: "Restore a snapshot into a cluster",
		Long: "Restore a snapshot into a cluster. One in the etcd format replaces all objects; one in the k8s format adds to them.\n" +
			"A restore that fails or is interrupted leaves the cluster as it was.",
		Example: "  kwokctl snapshot restore --path cluster.db\n  kwokctl snapshot restore --path cluster.yaml --format k8s",
	}
	timeouts := addTimeoutFlags(command)
	return a.withSnapshot(func(ctx context.Context, name string, file cluster.Snapshot) error {
		return a.manager.RestoreSnapshot(ctx, name, file, *timeouts)
	}, command)
}

func (a *app) resetCluster() *cobra.Command {
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Return a cluster to its state just after creation, or to a snapshot",
		Long: "Replace all objects with those that the cluster had just after its creation, or with those of a snapshot.\n" +
			"The port and the credentials stay. A reset that fails or is interrupted leaves the cluster as it was.",
		Example: "  kwokctl reset cluster\n  kwokctl reset cluster --from-snapshot cluster.db",
		Args:    noArgs,
	}
	path := command.Flags().String("from-snapshot", "", "Return to the snapshot in this `file`, in either format")
	timeouts := addTimeoutFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *path == "" && command.Flags().Changed("from-snapshot") {
			return errors.New("--from-snapshot is empty: name a file, or leave it out")
		}
		return a.manager.Reset(command.Context(), a.name, *path, *timeouts)
	}
	return command
}

func (a *app) etcdctl() *cobra.Command {
	return &cobra.Command{
		Use:                "etcdctl [ARGUMENT...]",
		Short:              "Run the built-in etcdctl against a cluster's etcd",
		Long:               "Run the built-in etcdctl against a cluster's etcd. kwokctl's own flags go before the word etcdctl.",
		Example:            "  kwokctl etcdctl get /registry/namespaces --prefix --keys-only",
		DisableFlagParsing: true,
		RunE: a.withCluster(func(command *cobra.Command, c *handle.Cluster, args []string) error {
			return access.Etcdctl(command.Context(), c, args, a.Etcdctl)
		}),
	}
}

// withSnapshot gives a command the flags that name a snapshot.
func (a *app) withSnapshot(run func(context.Context, string, cluster.Snapshot) error, command *cobra.Command) *cobra.Command {
	var file cluster.Snapshot
	format := choice{allowed: []string{cluster.EtcdFormat, cluster.K8sFormat}}
	flags := command.Flags()
	flags.StringVar(&file.Path, "path", "", "The snapshot's `file`")
	flags.Var(&format, "format", "etcd or k8s; a save defaults to etcd, and a restore detects the format")
	flags.StringSliceVar(&file.Filters, "filter", nil, "Only these resources, as in pod or deployment.apps; for the k8s format")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(format.allowed, cobra.ShellCompDirectiveNoFileComp))
	command.Args = noArgs
	command.RunE = func(command *cobra.Command, _ []string) error {
		if file.Path == "" {
			return errors.New("there is no --path: name the snapshot's file with it")
		}
		file.Format = format.value
		return run(command.Context(), a.name, file)
	}
	return command
}
