package kwokctl

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/config/flaggroup"
)

// addUnder adds commands to root, and lists them under a heading in its help.
func addUnder(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: heading + ":"})
	for _, command := range commands {
		command.GroupID = heading
	}
	root.AddCommand(commands...)
}

// groupFlagsInHelp makes the help of each command that has option flags list them by group.
func groupFlagsInHelp(root *cobra.Command) {
	plain := root.UsageFunc()
	root.SetUsageFunc(func(command *cobra.Command) error {
		sections := flaggroup.Split(command)
		if sections == nil {
			return plain(command)
		}
		parts := []string{"Usage:\n  " + command.UseLine() + "\n"}
		if command.HasExample() {
			parts = append(parts, "Examples:\n"+command.Example+"\n")
		}
		for _, section := range sections {
			parts = append(parts, fmt.Sprintf("%s:\n%s", section.Group, section.Flags.FlagUsages()))
		}
		_, err := fmt.Fprint(command.OutOrStderr(), strings.Join(parts, "\n"))
		return err
	})
}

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
