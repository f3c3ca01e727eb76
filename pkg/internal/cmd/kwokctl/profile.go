package kwokctl

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
)

func (a *app) profile() *cobra.Command {
	var profile inspect.Profile
	command := &cobra.Command{
		Use:   "profile [--cpu DURATION | --heap]",
		Short: "Save a pprof profile of a cluster's daemon",
		Long: "Save a pprof profile of a cluster's daemon, which holds the simulator and the embedded components.\n" +
			"It works in every runtime, also while the API server is stopped.",
		Example: `  kwokctl profile
  kwokctl profile --cpu 30s --output scaling.pprof
  kwokctl profile --heap && go tool pprof -top heap.pprof`,
		Args: noArgs,
	}
	flags := command.Flags()
	flags.DurationVar(&profile.CPU, "cpu", 10*time.Second, "Sample the CPU for this long")
	flags.BoolVar(&profile.Heap, "heap", false, "Profile live memory instead of the CPU")
	flags.StringVarP(&profile.Path, "output", "o", "", "File to write, or - for stdout (default cpu.pprof or heap.pprof)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		switch {
		case profile.Heap && flags.Changed("cpu"):
			return errors.New("--cpu and --heap each choose a profile: give one of them")
		case profile.CPU <= 0:
			return errors.New("--cpu must be above zero: give a duration such as 30s")
		case profile.Path == "" && flags.Changed("output"):
			return errors.New("--output is empty: name a file")
		case profile.Path == "-" && a.console.OutIsTerminal():
			return errors.New("a profile is binary, and stdout is a terminal: redirect it, or give --output a file")
		}
		c, err := a.manager.Open(a.name)
		if err != nil {
			return err
		}
		return inspect.SaveProfile(command.Context(), c, profile)
	}
	return command
}
