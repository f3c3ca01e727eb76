package kwokctl

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

func (a *app) createCluster() *cobra.Command {
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Create a cluster, and return when it can be used",
		Long: "Create a cluster, make it the current context, and return when it can be used.\n" +
			"A create that fails or is interrupted leaves nothing behind. A cluster that exists is only started.",
		Example: `  kwokctl create cluster --nodes 3
  kwokctl create cluster --name ci --kubeconfig ./kubeconfig --kube-scheduler-config scheduler.yaml
  kwokctl create cluster --extra-args kube-apiserver=event-ttl=10m --dry-run`,
		Args:        noArgs,
		Annotations: map[string]string{loadsConfig: ""},
	}
	optionFlags := config.AddFlags(command.Flags())
	kubeconfigs := a.addKubeconfigFlag(command, "Kubeconfig that receives the context; empty for none (default $KUBECONFIG, else ~/.kube/config)")
	timeouts := addTimeoutFlags(command)
	foreground := command.Flags().Bool("foreground", false, "Stay until the cluster ends, and stop it on Ctrl-C or SIGTERM")
	command.RunE = func(command *cobra.Command, _ []string) error {
		loaded, err := a.loadConfig(a.configSources(), optionFlags)
		if err != nil {
			return err
		}
		files, err := kubeconfigs()
		if err != nil {
			return err
		}
		create := a.manager.Create
		if *foreground {
			create = a.manager.Foreground
		}
		return create(command.Context(), a.name, cluster.CreateOptions{
			Config: loaded, Kubeconfigs: files, KubeconfigFlag: command.Flags().Changed("kubeconfig"), Timeouts: *timeouts,
		})
	}
	return command
}

func (a *app) deleteCluster() *cobra.Command {
	var (
		options cluster.DeleteOptions
		all     bool
	)
	command := &cobra.Command{
		Use:     "cluster",
		Short:   "Delete a cluster with its processes, files and context",
		Example: "  kwokctl delete cluster --name ci\n  kwokctl delete cluster --all",
		Args:    noArgs,
	}
	kubeconfigs := a.addKubeconfigFlag(command, "Kubeconfig to clean, in addition to the one that received the context (default $KUBECONFIG, else ~/.kube/config)")
	command.Flags().BoolVar(&all, "all", false, "Delete every cluster")
	command.Flags().BoolVar(&options.Force, "force", false, "Continue when the cluster cannot be read or stopped, or its context cannot be removed")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if options.Kubeconfigs, err = kubeconfigs(); err != nil {
			return err
		}
		if !all {
			return a.manager.Delete(command.Context(), a.name, options)
		}
		if command.Flags().Changed("name") {
			return errAllAndName
		}
		return a.manager.DeleteAll(command.Context(), options)
	}
	return command
}

func (a *app) startCluster() *cobra.Command {
	command := &cobra.Command{Use: "cluster", Short: "Start a stopped cluster, and return when it can be used", Args: noArgs}
	timeouts := addTimeoutFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return a.manager.Start(command.Context(), a.name, *timeouts)
	}
	return command
}

func (a *app) stopCluster() *cobra.Command {
	return &cobra.Command{
		Use:   "cluster",
		Short: "Stop a cluster and keep its data",
		Args:  noArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return a.manager.Stop(command.Context(), a.name) },
	}
}

func (a *app) component(action daemonapi.Action, short string) *cobra.Command {
	return &cobra.Command{
		Use:               "component NAME",
		Short:             short,
		Example:           "  kwokctl " + string(action) + " component kube-scheduler",
		Args:              argsBetween(1, 1),
		ValidArgsFunction: a.completeFromCluster(func(c *handle.Cluster) []string { return c.Config.Options.Components }),
		RunE: func(command *cobra.Command, args []string) error {
			return a.manager.Component(command.Context(), a.name, action, args[0])
		},
	}
}

// addKubeconfigFlag returns a function that gives the user's kubeconfig files.
func (a *app) addKubeconfigFlag(command *cobra.Command, usage string) func() ([]string, error) {
	value := command.Flags().String("kubeconfig", "", usage)
	return func() ([]string, error) {
		return kubeconfig.Files(*value, command.Flags().Changed("kubeconfig"), a.getenv)
	}
}

func addTimeoutFlags(command *cobra.Command) *cluster.Timeouts {
	timeouts := &cluster.Timeouts{}
	command.Flags().DurationVar(&timeouts.Timeout, "timeout", 0, "Give up after this long, not counting --wait")
	command.Flags().DurationVar(&timeouts.Wait, "wait", 0, "Give up if health checks and nodes are not ready this long after the start; they are always waited for")
	command.PreRunE = func(*cobra.Command, []string) error {
		if timeouts.Timeout < 0 || timeouts.Wait < 0 {
			return errors.New("--timeout and --wait cannot be negative")
		}
		return nil
	}
	return timeouts
}

func (a *app) upgradeCluster() *cobra.Command {
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Upgrade a cluster, one minor at a time, in the order of the skew policy",
		Long: "Upgrade a cluster, one minor at a time: the API server, then the controllers, then the version that nodes report.\n" +
			"Every object is kept. An upgrade that fails or is killed leaves the cluster at its old versions.",
		Example: `  kwokctl upgrade cluster --kube-version latest
  kwokctl upgrade cluster --kube-version 1.36 --component kube-apiserver`,
		Args:        noArgs,
		Annotations: map[string]string{loadsConfig: ""},
	}
	flags := config.AddProgramFlags(command.Flags())
	only := &choice{allowed: skew.Components()}
	command.Flags().Var(only, "component", "Upgrade this component alone, to test in the skewed state")
	_ = command.RegisterFlagCompletionFunc("component", cobra.FixedCompletions(only.allowed, cobra.ShellCompDirectiveNoFileComp))
	timeouts := addTimeoutFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		// Do not take the version of an enclosing `kwokctl run` as the target.
		sources := a.configSources()
		sources.RunVersion = ""
		loaded, err := a.loadConfig(sources, flags)
		if err != nil {
			return err
		}
		return a.manager.Upgrade(command.Context(), a.name, cluster.UpgradeOptions{Wanted: loaded.Cluster.Options, Only: only.value, Timeouts: *timeouts})
	}
	return command
}
