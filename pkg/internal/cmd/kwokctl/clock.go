package kwokctl

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/internal/base/durations"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/clock"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
)

func (a *app) clock() *cobra.Command {
	return group("clock", "Run a cluster's virtual clock ahead", a.advanceClock(), a.setClockSpeed())
}

var errBackwards = errors.New("the clock only goes forward: give a duration above 0")

func (a *app) advanceClock() *cobra.Command {
	command := &cobra.Command{
		Use:   "advance DURATION",
		Short: "Run the cluster for that much of its own time, as fast as it can",
		Long: "Run a cluster that was created with --clock virtual for that much of its own time, as fast as it can.\n" +
			"Every timer fires, in order, and the command returns when the cluster has done all that was due.\n" +
			"An interrupt leaves the clock where it is.",
		Example: "  kwokctl clock advance 15m\n  kwokctl clock advance 2d12h",
		Args:    argsBetween(1, 1),
	}
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, args []string) error {
		duration, err := durations.Parse(args[0])
		if err != nil {
			return fmt.Errorf("cannot advance by %q: %w", args[0], err)
		}
		if duration <= 0 {
			return errBackwards
		}
		return clock.Advance(command.Context(), c, duration)
	})
	// A negative duration reads as shorthand flags.
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			if _, notDuration := durations.Parse(unknown.GetSpecifiedShortnames()); notDuration == nil {
				return errBackwards
			}
		}
		return command.Parent().FlagErrorFunc()(command, err)
	})
	return command
}

func (a *app) setClockSpeed() *cobra.Command {
	command := &cobra.Command{
		Use:   "speed N|max",
		Short: "Set the pace of the cluster's time between commands",
		Long: "Run a cluster that was created with --clock virtual at N times real time, or as fast as it can.\n" +
			"The speed is 1 after each start of the cluster.",
		Example:   "  kwokctl clock speed 60\n  kwokctl clock speed max\n  kwokctl clock speed 1",
		Args:      argsBetween(1, 1),
		ValidArgs: []string{clock.MaxSpeed},
	}
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, args []string) error {
		speed, err := clock.ParseSpeed(args[0])
		if err != nil {
			return err
		}
		return clock.SetSpeed(command.Context(), c, speed)
	})
	return command
}

func (a *app) getClock() *cobra.Command {
	command := &cobra.Command{
		Use:     "clock",
		Short:   "Show the cluster's time, its lead over real time, and its speed",
		Example: "  kwokctl get clock -o json",
		Args:    noArgs,
	}
	output := addOutputFlag(command, "table", "json", "yaml")
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, _ []string) error {
		c.WarnIfCrashed()
		status, err := clock.Get(command.Context(), c)
		switch {
		case err != nil:
			return err
		case output.value == "table":
			return ui.Table(a.Out, status.Rows())
		}
		return ui.Encode(a.Out, output.value, status)
	})
	return command
}

// addDaysFlag adds a duration flag that also takes days.
func addDaysFlag(command *cobra.Command, name string, value time.Duration, usage string) *time.Duration {
	command.Flags().Var((*daysFlag)(&value), name, usage)
	return &value
}

type daysFlag time.Duration

func (*daysFlag) Type() string { return "duration" }

// String gives "0" for no time, which pflag then does not show as a default.
func (f *daysFlag) String() string {
	if *f == 0 {
		return "0"
	}
	return time.Duration(*f).String()
}

func (f *daysFlag) Set(text string) error {
	duration, err := durations.Parse(text)
	*f = daysFlag(duration)
	return err
}
