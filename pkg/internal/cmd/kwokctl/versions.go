package kwokctl

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// programChoice is a cluster's programs: those of the control plane, and the user's own.
type programChoice struct {
	chooser binaries.Chooser
	set     skew.Set
	own     []v1alpha1.Component
}

// chooseFunc chooses the programs of the cluster that create would make. With lookOnly it fetches nothing.
type chooseFunc func(ctx context.Context, lookOnly bool) (programChoice, error)

// addCreateFlags adds the flags of `create cluster` to a command that describes the cluster they would
// create.
func (a *app) addCreateFlags(command *cobra.Command) chooseFunc {
	flags := config.AddFlags(command.Flags())
	// These do not affect versions, but the same flags should work for both commands.
	a.addKubeconfigFlag(command, "")
	addTimeoutFlags(command)
	for _, name := range []string{"kubeconfig", "timeout", "wait"} {
		_ = command.Flags().MarkHidden(name)
	}
	command.Annotations = map[string]string{loadsConfig: ""}
	return func(ctx context.Context, lookOnly bool) (programChoice, error) {
		loaded, err := a.loadConfig(a.configSources(), flags)
		if err != nil {
			return programChoice{}, err
		}
		chooser := a.manager.Chooser(loaded.Cluster.Options, loaded.Cluster.ComponentsPatches)
		chooser.LookOnly = chooser.LookOnly || lookOnly
		set, err := chooser.Choose(ctx)
		return programChoice{chooser, set, config.OutsidePrograms(&loaded.Cluster)}, err
	}
}

// plannedVersion is one row of `get versions`.
type plannedVersion struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Source  string `json:"source"`
	Reason  string `json:"reason"`
}

func (a *app) getVersions() *cobra.Command {
	command := &cobra.Command{
		Use:   "versions",
		Short: "Show the versions that create would choose, and why",
		Long:  "Show the versions that create would choose with the same flags, and why. It creates nothing and needs no network.",
		Example: `  kwokctl get versions --kube-version 1.35
  kwokctl get versions --kube-version '>=1.31 <1.34' --component-version kubelet=oldest -o json`,
		Args: noArgs,
	}
	choose := a.addCreateFlags(command)
	output := addOutputFlag(command, "table", "wide", "json", "yaml")
	command.RunE = func(command *cobra.Command, _ []string) error {
		chosen, err := choose(command.Context(), true)
		if err != nil {
			return err
		}
		var planned []plannedVersion
		rows := [][]string{{"NAME", "VERSION", "SOURCE", "REASON", "FROM"}}
		for _, program := range binaries.Store(nil, chosen.set) {
			choice, _ := chosen.set.Get(program.Name)
			row := plannedVersion{program.Name, cmp.Or(program.Version, "unknown"), program.Source, choice.Reason}
			planned = append(planned, row)
			rows = append(rows, []string{row.Name, row.Version, row.Source, row.Reason, cmp.Or(chosen.chooser.Reference(choice), "-")})
		}
		switch output.value {
		case "table":
			for index := range rows {
				rows[index] = rows[index][:4]
			}
			return ui.Table(a.Out, rows)
		case "wide":
			return ui.Table(a.Out, rows)
		}
		return ui.Encode(a.Out, output.value, planned)
	}
	return command
}
