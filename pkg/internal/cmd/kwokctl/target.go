package kwokctl

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
)

// addTargetFlags lets a command work on any cluster. The
// function opens the cluster of --kubeconfig and --context, or else of --name.
func (a *app) addTargetFlags(command *cobra.Command) func() (*handle.Target, error) {
	flags := command.Flags()
	kubeconfigs := a.addKubeconfigFlag(command, "Use the cluster of this kubeconfig, instead of the cluster of --name")
	contextName := flags.String("context", "", "Use the cluster of this context, in --kubeconfig or else in your own kubeconfig")
	return func() (*handle.Target, error) {
		switch {
		case !namesKubeconfig(command):
			c, err := a.openNamedTarget()
			if err != nil {
				return nil, err
			}
			return c.Target()
		case flags.Changed("name") && flags.Changed("kubeconfig"):
			return nil, errors.New("--kubeconfig and --name each choose a cluster: give one of them")
		case flags.Changed("name"):
			return nil, errors.New("--context and --name each choose a cluster: give one of them")
		case flags.Changed("context") && *contextName == "":
			return nil, errors.New("--context is empty: name a context")
		}
		files, err := kubeconfigs()
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			return nil, errors.New("--kubeconfig is empty: name a file")
		}
		return a.manager.TargetOf(files, *contextName)
	}
}

// namesKubeconfig reports whether the flags of addTargetFlags choose the cluster.
func namesKubeconfig(command *cobra.Command) bool {
	return command.Flags().Changed("kubeconfig") || command.Flags().Changed("context")
}

func (a *app) openNamedTarget() (*handle.Cluster, error) {
	c, err := a.manager.Open(a.name)
	if err != nil {
		return nil, fmt.Errorf("%w; for any other cluster, give --kubeconfig", err)
	}
	return c, nil
}
