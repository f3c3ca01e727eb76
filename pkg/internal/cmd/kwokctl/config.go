package kwokctl

import (
	"bytes"
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/configfile"
	"github.com/kwokctl/kwokctl/pkg/internal/config/rewrite"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
)

func (a *app) config() *cobra.Command {
	return group("config", "Show or rewrite configuration files", a.viewConfig(), a.tidyConfig(), a.resetConfig(), a.convertConfig())
}

func (a *app) viewConfig() *cobra.Command {
	return &cobra.Command{
		Use:         "view",
		Short:       "Print the files and variables merged, with every default",
		Example:     "  kwokctl config view --config cluster.yaml",
		Args:        argsBetween(0, 0),
		Annotations: map[string]string{loadsConfig: ""},
		RunE: func(*cobra.Command, []string) error {
			text, err := a.textOf(rewrite.View(a.configSources()))
			if err == nil {
				_, err = a.Out.Write(text)
			}
			return err
		},
	}
}

func (a *app) tidyConfig() *cobra.Command {
	return &cobra.Command{
		Use:   "tidy",
		Short: "Merge --config and the variables into the work directory's kwok.yaml",
		Long: "Merge --config and the KWOK_* variables into kwok.yaml in the work directory, which every create reads.\n" +
			"Comments and unknown fields are kept, and no default is written out.",
		Example:     "  kwokctl config tidy --config mine.yaml",
		Args:        argsBetween(0, 0),
		Annotations: map[string]string{loadsConfig: ""},
		RunE: func(command *cobra.Command, _ []string) error {
			text, err := a.textOf(rewrite.Tidy(a.configSources()))
			if err != nil {
				return err
			}
			return configfile.Rewrite(command.Context(), a.manager.Runner, plan.File{Path: a.manager.WorkDir.ConfigFile(), Content: text})
		},
	}
}

func (a *app) resetConfig() *cobra.Command {
	return &cobra.Command{
		Use:   "reset",
		Short: "Remove the work directory's kwok.yaml",
		Args:  argsBetween(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return configfile.Remove(command.Context(), a.manager.Runner, a.manager.WorkDir.ConfigFile())
		},
	}
}

func (a *app) convertConfig() *cobra.Command {
	command := &cobra.Command{
		Use:   "convert FILE...",
		Short: "Normalise configuration files",
		Long: "Normalise configuration files, each by itself: documents in the order of their kinds, each with its apiVersion\n" +
			"and sorted keys. Values, comments and unknown fields are kept.",
		Example: "  kwokctl config convert --write stages.yaml",
		Args:    argsBetween(1, math.MaxInt),
	}
	write := command.Flags().BoolP("write", "w", false, "Rewrite the files instead of printing them")
	command.RunE = func(command *cobra.Command, paths []string) error {
		var (
			files    []plan.File
			texts    [][]byte
			problems []error
		)
		for _, path := range paths {
			text, err := a.textOf(rewrite.Convert(a.configSources(), path, *write))
			if problems = append(problems, err); len(text) > 0 {
				files, texts = append(files, plan.File{Path: path, Content: text}), append(texts, text)
			}
		}
		if err := errors.Join(problems...); err != nil {
			return err
		}
		if *write {
			return configfile.Rewrite(command.Context(), a.manager.Runner, files...)
		}
		_, err := a.Out.Write(bytes.Join(texts, []byte(yamldoc.Separator)))
		return err
	}
	return command
}

func (a *app) textOf(rewritten rewrite.Result, err error) ([]byte, error) {
	a.manager.Warn(rewritten.Warnings...)
	return rewritten.Text, err
}
