package kwokctl

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/programs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

func (a *app) getArtifacts() *cobra.Command {
	command := &cobra.Command{
		Use:   "artifacts",
		Short: "List the programs that a cluster needs besides kwokctl",
		Long: "List the URL, path or image of each program that a cluster needs besides kwokctl: those of the cluster if it exists\n" +
			"and no option flag is given, else those that create would choose.",
		Example: "  kwokctl get artifacts --kube-version v1.31.4",
		Args:    noArgs,
	}
	choose := a.addCreateFlags(command)
	filter := &choice{allowed: []string{"binary", "image", ""}}
	command.Flags().Var(filter, "filter", "List only this kind: binary or image")
	output := addOutputFlag(command, "name", "json", "yaml")
	command.RunE = func(command *cobra.Command, _ []string) error {
		chosen, err := a.storedOrChosen(command, choose)
		if err != nil {
			return err
		}
		references := chosen.chooser.Artifacts(chosen.set, chosen.own, filter.value)
		if output.value != "name" {
			return ui.Encode(a.Out, output.value, references)
		}
		if len(references) == 0 {
			a.console.Hint("Nothing is needed beside kwokctl itself")
			return nil
		}
		return a.println(strings.Join(references, "\n"))
	}
	return command
}

func (a *app) storedOrChosen(command *cobra.Command, choose chooseFunc) (programChoice, error) {
	dir, err := a.manager.WorkDir.Cluster(a.name)
	if err != nil {
		return programChoice{}, err
	}
	if !dir.Exists() || config.AnyGiven(command.Flags()) || len(a.configs) > 0 {
		return choose(command.Context(), true)
	}
	c, err := a.manager.Open(a.name)
	if err != nil {
		return programChoice{}, err
	}
	return programChoice{a.manager.Chooser(c.Config.Options, c.Config.ComponentsPatches), c.Set(), config.OutsidePrograms(c.Config)}, nil
}

func (a *app) pull() *cobra.Command {
	command := &cobra.Command{
		Use:     "pull",
		Short:   "Fill the cache with what create would download",
		Example: "  kwokctl pull --kube-version v1.31.4\n  KWOK_CACHE_DIR=./cache kwokctl pull --runtime binary --kube-version 1.35",
		Args:    noArgs,
	}
	choose := a.addCreateFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		chosen, err := choose(ctx, false)
		if err != nil {
			return err
		}
		set, err := chosen.chooser.Fetch(ctx, chosen.set)
		if err == nil {
			_, err = chosen.chooser.Own(ctx, chosen.own)
		}
		if err == nil {
			err = chosen.chooser.FetchRunImages(ctx)
		}
		if err == nil {
			err = chosen.chooser.FetchInstallers(ctx)
		}
		if err != nil {
			return err
		}
		var steps []step.Step
		for _, choice := range set {
			if choice.Source == skew.Download {
				steps = append(steps, step.Func(func() error { return a.println(choice.Location) }, step.Comment("Download "+choice.Location)))
			}
		}
		if err := a.manager.Run(ctx, steps...); err != nil {
			return err
		}
		server, _ := set.Get(skew.KubeApiserver)
		a.manager.Done(fmt.Sprintf("Kubernetes %s can be created with no download", server.Label()))
		return nil
	}
	return command
}

func (a *app) exportBinaries() *cobra.Command {
	return &cobra.Command{
		Use:     "binaries DIRECTORY",
		Short:   "Write etcd, kube-apiserver, kube-controller-manager, kube-scheduler and kubectl as separate executables",
		Example: "  kwokctl export binaries ./bin && KUBEBUILDER_ASSETS=$PWD/bin go test ./...",
		Args:    argsBetween(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return programs.Export(command.Context(), a.manager.Runner, args[0])
		},
	}
}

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
