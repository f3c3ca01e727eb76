package kwokctl

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/replaying"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/table"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

func (a *app) replay() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay FILE",
		Short: "Create a trace's objects, each at its time, and wait for its Jobs",
		Long: "Create the objects of a trace, each at its time, and wait until the trace has ended and its Jobs have finished.\n" +
			"FILE, or - for stdin, is a table of jobs with the columns name, submit and duration, a SimKube trace or a recording.\n" +
			"The whole file is checked first. A virtual clock is advanced, and any other cluster is played to in real time.",
		Example: "  kwokctl replay jobs.csv\n  kwokctl replay sacct.txt --column name=JobID --column duration=Elapsed --column cpu=AllocCPUS\n" +
			"  kwokctl replay jobs.csv --context staging --speed 60",
		Args: argsBetween(1, 1),
	}
	open := a.addTargetFlags(command)
	flags := command.Flags()
	columns := flags.StringArray("column", nil, "Give a table's column its meaning, as `FIELD=HEADER[:UNIT]`; repeatable")
	template := flags.String("template", "", "Make each row's objects from this Go template `FILE`, instead of a Job")
	speed := flags.Float64("speed", 1, "Divide the trace's times and durations by this")
	timeout := addDaysFlag(command, "timeout", 0, "Fail if Jobs are unfinished this long after the trace's end, in the cluster's time (default no limit)")
	idle := addDaysFlag(command, "idle-timeout", 0, "Fail if, after the trace's end, Jobs wait this long while none runs (default 2m, or 1h on a virtual clock)")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		switch {
		case !(*speed > 0) || math.IsInf(*speed, 0):
			return errors.New("--speed must be a number above 0, such as 60 for a minute each second")
		case *timeout < 0:
			return errors.New("--timeout cannot be negative: give a duration such as 12h, or 0 for no limit")
		case *idle <= 0 && flags.Changed("idle-timeout"):
			return errors.New("--idle-timeout must be above 0: give a duration such as 10m")
		}
		var options table.Options
		for _, text := range *columns {
			mapping, err := table.ParseMapping(text)
			if err != nil {
				return fmt.Errorf("--column %q: %w", text, err)
			}
			options.Columns = append(options.Columns, mapping)
		}
		if flags.Changed("template") {
			if options.Template, err = table.ReadTemplate(*template); err != nil {
				return fmt.Errorf("--template: %w", err)
			}
		}
		name, read, err := a.readTrace(args[0], options)
		if err != nil {
			return err
		}
		target, err := open()
		if err != nil {
			return err
		}
		return replaying.Run(command.Context(), target, name, read, replay.Options{Speed: *speed, Timeout: *timeout, IdleTimeout: *idle})
	}
	return command
}

// readTrace also returns the file's name for messages.
func (a *app) readTrace(path string, options table.Options) (string, *trace.Trace, error) {
	name, input := "standard input", a.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", nil, err
		}
		defer func() { _ = file.Close() }()
		name, input = path, file
	}
	read, err := replaying.Read(name, input, options)
	return name, read, err
}
