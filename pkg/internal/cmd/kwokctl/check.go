package kwokctl

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/skewcheck"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

func (a *app) checkSkew() *cobra.Command {
	command := &cobra.Command{
		Use:   "skew",
		Short: "Check the versions of any running cluster against the version skew policy",
		Long: "Check the versions in a running cluster against Kubernetes' version skew policy. It only reads.\n" +
			"The exit code is 1 if a rule is broken now, or would be at the version of --to.",
		Example: "  kwokctl check skew\n  kwokctl check skew --kubeconfig ~/.kube/production --to 1.36",
		Args:    noArgs,
	}
	open := a.addTargetFlags(command)
	to := command.Flags().String("to", "", "Also check as if the API server had this version")
	output := addOutputFlag(command, "table", "json", "yaml")
	command.RunE = func(command *cobra.Command, _ []string) error {
		target, err := targetVersion(*to)
		if err != nil {
			return fmt.Errorf("--to: %w", err)
		}
		checked, err := open()
		if err != nil {
			return err
		}
		inventory, err := inspect.Inventory(command.Context(), checked)
		if err != nil {
			return err
		}
		findings, err := skewcheck.Judge(binaries.Catalog(), inventory, target)
		if err != nil {
			return err
		}
		a.manager.Warn(inventory.Hidden...)
		if output.value == "table" {
			err = ui.Table(a.Out, findingRows(findings, target))
		} else {
			err = ui.Encode(a.Out, output.value, findings)
		}
		if violations := skewcheck.Violations(findings); len(violations) > 0 {
			err = errors.Join(err, errors.New("the skew policy is broken; move each of these to a version that the API server admits\n  "+strings.Join(violations, "\n  ")))
		}
		return err
	}
	return command
}

// targetVersion is nil for empty text.
func targetVersion(text string) (*semver.Version, error) {
	constraint, err := skew.ParseConstraintFor(skew.KubeApiserver, text)
	if err != nil || constraint.IsZero() {
		return nil, err
	}
	return binaries.Catalog().Resolve(constraint)
}

func findingRows(findings []skewcheck.Finding, target *semver.Version) [][]string {
	rows := [][]string{{"COMPONENT", "VERSION", "COUNT", "NOW"}}
	if target != nil {
		rows[0] = append(rows[0], fmt.Sprintf("AT %d.%d", target.Major(), target.Minor()))
	}
	for _, finding := range findings {
		row := []string{finding.Component, cmp.Or(finding.Version, "-"), strconv.Itoa(finding.Count), finding.Now.Status}
		if finding.Then != nil {
			row = append(row, finding.Then.Status)
		}
		rows = append(rows, row)
	}
	return rows
}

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
