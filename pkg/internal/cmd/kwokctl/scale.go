package kwokctl

import (
	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/scaling"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/scale"
)

func (a *app) scale() *cobra.Command {
	var request scale.Request
	command := &cobra.Command{
		Use:   "scale node|pod|RESOURCE [GROUP]",
		Short: "Grow or shrink a group of generated nodes, pods or other objects",
		Long: "Bring a group of generated objects to the given total. The oldest are kept, and none is updated.\n" +
			"RESOURCE names a KwokctlResource in --config, whose template can make any kind.\n" +
			"Each --param is a jq program that edits the parameters; --dry-run shows the object that results.",
		Example: `  kwokctl scale node --replicas 1000
  kwokctl scale node gpu --replicas 4 --param '.allocatable["nvidia.com/gpu"]=8'
  kwokctl scale pod --replicas 100 --param '.containers[0].image="nginx"' --context staging
  kwokctl scale deployment --replicas 20 --config resources.yaml`,
		Annotations: map[string]string{loadsConfig: ""},
		Args:        argsBetween(1, 2),
		ValidArgs:   []string{"node", "pod"},
	}
	open := a.addTargetFlags(command)
	flags := command.Flags()
	flags.Uint64Var(&request.Replicas, "replicas", 1, "Desired total; 0 deletes the group")
	flags.IntVar(&request.SerialLength, "serial-length", scaling.DefaultSerialLength, "Minimum number of digits after each name; 0 for none")
	flags.StringVarP(&request.Namespace, "namespace", "n", "", "Namespace of the objects")
	flags.StringArrayVar(&request.Params, "param", nil, "jq program that edits the parameters; repeatable")
	command.RunE = func(command *cobra.Command, args []string) error {
		request.Resource, request.GrowOnly = args[0], !flags.Changed("replicas")
		if len(args) > 1 {
			request.Name = args[1]
		}
		var err error
		if request.Definitions, err = a.loadResources(); err != nil {
			return err
		}
		var connect func() (*handle.Target, error)
		if namesKubeconfig(command) {
			target, err := open()
			if err != nil {
				return err
			}
			connect = func() (*handle.Target, error) { return target, nil }
		} else {
			c, err := a.openNamedTarget()
			if err != nil {
				return err
			}
			connect = c.Target
		}
		scaleGroup, err := scaling.Step(command.Context(), request, connect)
		if err != nil {
			return err
		}
		return a.manager.Run(command.Context(), scaleGroup)
	}
	return command
}

func (a *app) loadResources() ([]config.Resource, error) {
	sources := a.givenSources()
	sources.DefaultFile = a.manager.WorkDir.ConfigFile()
	resources, warnings, err := load.Resources(sources)
	a.manager.Warn(warnings...)
	return resources, err
}
