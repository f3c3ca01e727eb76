package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
)

// userComponent describes a component that the user defined.
func (b builder) userComponent(name string) (Component, error) {
	index := slices.IndexFunc(b.cluster.Components, func(c v1alpha1.Component) bool { return c.Name == name })
	if index < 0 {
		return Component{}, errors.New("this kwokctl has no such component")
	}
	defined := b.cluster.Components[index]
	args := slices.Clone(defined.Args)
	for _, extra := range b.extraArgs(name) {
		rendered := arguments{extra}.render()[0]
		if earlier := lastFlag(args, extra.Key); extra.Override && earlier >= 0 {
			args[earlier] = rendered
		} else {
			args = append(args, rendered)
		}
	}
	component := Component{Args: args, Env: []string{"KUBECONFIG=" + b.dir.Kubeconfig()}, WorkDir: defined.WorkDir, WaitsFor: defined.Links}
	// A multi-call binary chooses what to run by argv[0].
	component.CalledAs = b.program(name).Path
	for _, variable := range defined.Envs {
		component.Env = append(component.Env, variable.Name+"="+variable.Value)
	}
	if index := slices.IndexFunc(defined.Ports, func(p v1alpha1.Port) bool { return p.Protocol == "" || p.Protocol == "TCP" }); index >= 0 {
		port := defined.Ports[index]
		component.Probe.URL = "tcp://" + ports.Address("127.0.0.1", cmp.Or(port.HostPort, port.Port))
	}
	return component, nil
}

func lastFlag(args []string, key string) int {
	for index, arg := range slices.Backward(args) {
		if name, _, _ := strings.Cut(arg, "="); name == "--"+key {
			return index
		}
	}
	return -1
}
