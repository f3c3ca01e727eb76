package kwokctl

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
)

func (a *app) completeClusters(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	dirs, _ := a.manager.WorkDir.Clusters()
	var names []cobra.Completion
	for _, dir := range dirs {
		names = append(names, dir.Name())
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeFromCluster completes a command's only argument from the chosen cluster.
func (a *app) completeFromCluster(names func(*handle.Cluster) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		a.console.Level = slog.LevelError
		c, err := a.manager.Open(a.name)
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return names(c), cobra.ShellCompDirectiveNoFileComp
	}
}
