package kwokctl

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) checkHealth() *cobra.Command {
	command := &cobra.Command{
		Use:     "health",
		Short:   "Exit with 0 if a cluster has been created and every component is Ready",
		Example: "  kwokctl check health\n  kwokctl check health --all",
		Args:    noArgs,
	}
	all := command.Flags().Bool("all", false, "Check every cluster, and fail if there is none")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if !*all {
			return a.manager.CheckHealth(command.Context(), a.name)
		}
		if command.Flags().Changed("name") {
			return errAllAndName
		}
		return a.manager.CheckAllHealth(command.Context())
	}
	return command
}

var errAllAndName = errors.New("--all and --name contradict each other: give one of them")
