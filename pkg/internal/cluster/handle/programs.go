package handle

import (
	"fmt"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// Set returns the versions and sources of the control plane's programs.
func (c *Cluster) Set() skew.Set { return binaries.SetOf(c.Config.Status.Programs) }

// Program returns the zero value for a component that has no recorded program, such as the built-in simulator.
func (c *Cluster) Program(name string) v1alpha1.Program {
	for _, program := range c.Config.Status.Programs {
		if program.Name == name {
			return program
		}
	}
	return v1alpha1.Program{}
}

// describePrograms fills in versions and sources from the stored configuration, which is more current than
// a running daemon's.
func (c *Cluster) describePrograms(components []daemonapi.Component) {
	violations := skew.Check(binaries.Catalog(), c.Set())
	for index := range components {
		component := &components[index]
		if program := c.Program(component.Name); program.Name != "" {
			component.Version, component.Source, component.Path = program.Version, program.Source, program.Path
		}
		for _, violation := range violations {
			// The simulator reports the kubelets' version.
			if violation.Component == component.Name || (violation.Component == skew.Kubelet && component.Name == componentname.KwokController) {
				component.OutOfPolicy = violation.Message
			}
		}
	}
}

// RunsUpstreamController reports whether kwok-controller is the program of kubernetes-sigs/kwok, which
// runs only Stages.
func (c *Cluster) RunsUpstreamController() bool {
	return c.Program(componentname.KwokController).StagesOnly
}

// UpstreamControllerNote explains RunsUpstreamController to the user.
func (c *Cluster) UpstreamControllerNote() string {
	return fmt.Sprintf("%s is %s, which only plays Stages", componentname.KwokController, c.Program(componentname.KwokController).Path)
}

// RequireSimulator fails unless kwok-controller is our simulator.
func (c *Cluster) RequireSimulator() error {
	if err := c.RequireComponent(componentname.KwokController); err != nil || !c.RunsUpstreamController() {
		return err
	}
	return fmt.Errorf("%s; create the cluster with the built-in simulator, or with kwokctl's own kwok", c.UpstreamControllerNote())
}
