package kwokctl

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/programs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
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
