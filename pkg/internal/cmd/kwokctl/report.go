package kwokctl

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
)

func (a *app) report() *cobra.Command {
	command := &cobra.Command{
		Use:   "report [--compare A.json B.json...]",
		Short: "Describe any running cluster on one HTML page or as JSON, or compare runs",
		Long: "Describe a running cluster: what is stuck and why, its components, how full its nodes are, how quickly\n" +
			"pods started, and its warning events. The page needs no network. JSON adds each pod's node.\n" +
			"For a cluster of kwokctl it adds the history: Jobs' waits, utilization, node-hours and cost.\n" +
			"The exit code is 0 whatever the verdict; `kwokctl wait` is the check.\n\n" +
			"With --compare, show the histories of saved reports side by side, with their differences from the first.\n" +
			"It prints a table, and adds that to $GITHUB_STEP_SUMMARY.",
		Example: `  kwokctl report --out report.html
  kwokctl report -o json | jq .latency.scheduling.p99
  kwokctl report --kubeconfig ~/.kube/staging --out staging.html
  kwokctl report --compare spread/report.json binpack/report.json --out compare.html`,
	}
	open := a.addTargetFlags(command)
	flags := command.Flags()
	out := flags.String("out", "", "File to write, or - for stdout; a name that ends in .json implies -o json")
	namespace := flags.StringP("namespace", "n", "", "Read only this namespace (default: all)")
	output := addOutputFlag(command, "html", "json")
	compare := flags.Bool("compare", false, "Compare 2 to 8 JSON reports, or directories of 'run --artifacts', and read no cluster")
	command.Args = func(command *cobra.Command, args []string) error {
		if !*compare {
			if len(args) > 1 {
				return errors.New("`kwokctl report` takes no arguments: add --compare to compare saved reports")
			}
			return noArgs(command, args)
		}
		for _, name := range []string{"name", "kubeconfig", "context", "namespace"} {
			if flags.Changed(name) {
				return fmt.Errorf("--%s does not apply to --compare, which reads files and no cluster: remove it", name)
			}
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if !flags.Changed("output") && strings.EqualFold(filepath.Ext(*out), ".json") {
			output.value = "json"
		}
		if !flags.Changed("out") && flags.Changed("output") {
			*out = "-"
		}
		if *compare && (*out != "" || !flags.Changed("out")) {
			return inspect.Compare(command.Context(), a.manager.Runner, inspect.CompareOptions{
				Reports: args, Format: output.value, Out: *out, Summary: a.getenv("GITHUB_STEP_SUMMARY"),
			})
		}
		if *out == "" {
			return errors.New("name a file with --out, as in `kwokctl report --out report.html`, or print JSON with -o json")
		}
		target, err := open()
		if err != nil {
			return err
		}
		described, err := inspect.Report(command.Context(), target, *namespace)
		if err != nil {
			return err
		}
		a.manager.Warn(described.Notes...)
		return inspect.SaveReport(command.Context(), a.manager.Runner, described, output.value, *out)
	}
	return command
}
