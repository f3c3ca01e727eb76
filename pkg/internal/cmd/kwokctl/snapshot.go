package kwokctl

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/access"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/replaying"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/recording"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

const outputPathUsage = "The `file` to write; compressed if it ends in .gz or .tgz"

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

func (a *app) exportSnapshot() *cobra.Command {
	command := &cobra.Command{
		Use:   "export --path FILE",
		Short: "Copy the objects of any cluster to a new file, to clone it",
		Long: "Copy the objects of any cluster to a new file in the k8s format. It only reads, in pages.\n" +
			"Secrets' values and their copies are left out, and so are webhooks and aggregated APIs, whose programs do not run in a clone.",
		Example: "  kwokctl snapshot export --context production --path production.yaml.gz\n" +
			"  kwokctl create cluster --from-snapshot production.yaml.gz",
		Args: noArgs,
	}
	var (
		path            string
		secrets, record bool
		as              rest.ImpersonationConfig
		options         = snapshot.SaveOptions{ForClone: true}
	)
	open, flags := a.addTargetFlags(command), command.Flags()
	flags.StringVar(&path, "path", "", outputPathUsage)
	flags.StringSliceVar(&options.Filters, "filter", nil, "Only these resources, as in pod or deployment.apps")
	flags.StringSliceVar(&options.Excluded, "exclude", nil, "Not these resources, such as those that you may not list")
	flags.BoolVar(&secrets, "include-secret-values", false, "Write the values of Secrets, and mask no copies of them")
	flags.StringVar(&as.UserName, "as", "", "User to impersonate")
	flags.StringSliceVar(&as.Groups, "as-group", nil, "Groups to impersonate, with --as")
	flags.Int64Var(&options.PageSize, "page-size", snapshot.DefaultPageSize, "Objects in each request")
	flags.Int32Var(&options.PageBuffer, "page-buffer-size", snapshot.DefaultPageBuffer, "Pages to read ahead, up to 1000")
	flags.BoolVar(&record, "record", false, "Go on to record the objects' changes, until you interrupt it")

	command.RunE = func(command *cobra.Command, _ []string) error {
		switch {
		case path == "":
			return errors.New("there is no --path: name the snapshot's file with it")
		case options.PageSize < 1 || options.PageBuffer < 1 || options.PageBuffer > 1000:
			return errors.New("--page-size must be at least 1, and --page-buffer-size from 1 to 1000")
		case len(as.Groups) > 0 && as.UserName == "":
			return errors.New("--as-group needs a user: add --as")
		}
		target, err := open()
		if err != nil {
			return err
		}
		if as.UserName != "" {
			target.Connection.Impersonate = as
		}
		if options.WithoutSecrets = !secrets; record {
			return replaying.Record(command.Context(), target, path, recording.Options{SaveOptions: options, Content: snapshot.Recording})
		}
		return cluster.SaveObjects(command.Context(), target, path, options)
	}
	return command
}
