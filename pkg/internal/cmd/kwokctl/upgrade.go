package kwokctl

import (
	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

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
