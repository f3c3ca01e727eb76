package kwokctl

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
)

func (a *app) report() *cobra.Command {
	command := &cobra.Command{
		Use:   "report",
		Short: "Describe any running cluster on one HTML page or as JSON",
		Long: "Describe a running cluster: what is stuck and why, its components, how full its nodes are, how quickly\n" +
			"pods started, and its warning events. The page needs no network. JSON adds each pod's node.\n" +
			"The exit code is 0 whatever the verdict; `kwokctl wait` is the check.",
		Example: `  kwokctl report --out report.html
  kwokctl report -o json | jq .latency.scheduling.p99
  kwokctl report --kubeconfig ~/.kube/staging --out staging.html`,
		Args: noArgs,
	}
	open := a.addTargetFlags(command)
	flags := command.Flags()
	out := flags.String("out", "", "File to write, or - for stdout; a name that ends in .json implies -o json")
	namespace := flags.StringP("namespace", "n", "", "Read only this namespace (default: all)")
	output := addOutputFlag(command, "html", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if !flags.Changed("output") && strings.EqualFold(filepath.Ext(*out), ".json") {
			output.value = "json"
		}
		if !flags.Changed("out") && flags.Changed("output") {
			*out = "-"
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
