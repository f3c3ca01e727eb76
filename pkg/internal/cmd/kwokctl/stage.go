package kwokctl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage/stageset"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage/stagetest"
)

func (a *app) stage() *cobra.Command {
	command := &cobra.Command{
		Use:   "test FILE... --object FILE",
		Short: "Show what stages would do to an object, with no cluster",
		Long: "Show which stages match an object, why the others do not, and what the matching ones would send.\n" +
			"Each FILE is read as --config is. The exit code is 1 if a stage is invalid or fails on an object.",
		Example: `  kwokctl stage test stages.yaml --object pod.yaml
  kwokctl kubectl get pod web-0 -o yaml | kwokctl stage test stages.yaml --object - -o json`,
		Annotations: map[string]string{loadsConfig: ""},
	}
	objectFiles := command.Flags().StringArray("object", nil, "File with the objects to try, or - for stdin; repeatable")
	output := addOutputFlag(command, "text", "json", "yaml")
	command.RunE = func(command *cobra.Command, args []string) error {
		stageFiles := slices.Concat(a.configs, args)
		if len(stageFiles) == 0 || len(*objectFiles) == 0 {
			return fmt.Errorf("name the stages and an object; usage: %s", command.UseLine())
		}
		if slices.Contains(stageFiles, "-") && slices.Contains(*objectFiles, "-") {
			return errors.New("standard input can be read only once; give - once")
		}
		stages, err := a.loadStages(stageFiles)
		if err != nil {
			return err
		}
		objects, err := a.readTestObjects(*objectFiles)
		if err != nil {
			return err
		}
		report, err := stagetest.Run(stages, objects, time.Now())
		if err != nil {
			return err
		}
		a.manager.Warn(slices.Concat(report.Warnings, report.SchemaWarnings())...)
		if output.value != "text" {
			return errors.Join(ui.Encode(a.Out, output.value, report), report.Err())
		}
		return errors.Join(report.WriteText(a.Out), report.Err())
	}
	return group("stage", "Test stages, or print those that come with kwokctl", command, a.stageShow())
}

// loadStages reads the given files alone: no default file, and no KWOK_* variable.
func (a *app) loadStages(paths []string) ([]*stage.Stage, error) {
	sources := a.configSources()
	sources.DefaultFile, sources.Paths = "", paths
	sources.Getenv = func(name string) string { return map[string]string{"HOME": a.getenv("HOME")}[name] }
	loaded, err := a.loadConfig(sources, nil)
	if err != nil {
		return nil, err
	}
	if len(loaded.Stages) == 0 {
		return nil, errors.New("the files hold no Stage; name files with stages as arguments, and the object's file with --object")
	}
	return loaded.Stages, nil
}

func (a *app) readTestObjects(paths []string) ([]yamldoc.Document, error) {
	var objects []yamldoc.Document
	for _, path := range paths {
		var read []yamldoc.Document
		var err error
		if path == "-" {
			path = "standard input"
			read, err = yamldoc.Read(path, a.In)
		} else {
			read, err = yamldoc.ReadPath(path)
		}
		if err != nil {
			return nil, fmt.Errorf("flag --object: %w", err)
		}
		if len(read) == 0 {
			return nil, fmt.Errorf("flag --object: %s holds no object; give one, as `kubectl get -o yaml` prints it", path)
		}
		objects = append(objects, read...)
	}
	return objects, nil
}

func (a *app) stageShow() *cobra.Command {
	names := strings.Join(stageset.Names(), ", ")
	return &cobra.Command{
		Use:   "show SET...",
		Short: "Print stage sets that come with kwokctl",
		Long:  "Print stage sets that come with kwokctl, as YAML for --config or kubectl apply.\nThe sets are " + names + ".",
		Example: `  kwokctl stage show fast > stages.yaml
  kwokctl stage show general chaos | kwokctl create cluster --config -`,
		ValidArgs: stageset.Names(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name a stage set: one of %s", names)
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			text, err := stageset.YAML(args...)
			if err != nil {
				return err
			}
			_, err = a.Out.Write(text)
			return err
		},
	}
}
