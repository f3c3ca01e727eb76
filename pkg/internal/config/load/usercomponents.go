package load

import (
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

// ownComponent is a program of the user's that runs beside the control plane.
type ownComponent struct {
	v1alpha1.Component
	origin string
}

// mergeOwnComponents lets a later entry take the place of an earlier one of its name.
func (l *loader) mergeOwnComponents(source string, components []v1alpha1.Component) {
	for index, component := range components {
		own := ownComponent{component, fmt.Sprintf("%s: components[%d]", source, index)}
		if earlier := l.ownIndex(component.Name); earlier >= 0 {
			l.own[earlier] = own
		} else {
			l.own = append(l.own, own)
		}
	}
}

func (l *loader) ownIndex(name string) int {
	return slices.IndexFunc(l.own, func(own ownComponent) bool { return own.Name == name })
}

// checkKnown is checkRunnable for a setting that may also name one of the user's components.
func (l *loader) checkKnown(name string) error {
	if l.ownIndex(name) >= 0 {
		return nil
	}
	return checkRunnable(name)
}

// resolveOwnComponents checks the user's components and, as kwok does, lists them first.
func (l *loader) resolveOwnComponents() {
	var names []string
	for index := range l.own {
		own := &l.own[index]
		if err := l.resolveOwn(&own.Component); err != nil {
			l.fail(own.origin, err)
		}
		names = append(names, own.Name)
		l.Cluster.Components = append(l.Cluster.Components, own.Component)
	}
	l.options.Components = append(names, l.options.Components...)
	for _, own := range l.own {
		if err := l.checkLinks(own.Name, nil); err != nil {
			l.fail(own.origin+".links", err)
		}
	}
}

func (l *loader) resolveOwn(c *v1alpha1.Component) (err error) {
	switch {
	case len(validation.IsDNS1123Label(c.Name)) > 0:
		return fmt.Errorf("want a name of lower-case letters, digits and dashes, found %q", c.Name)
	case slices.Contains(BuiltInComponents(), c.Name):
		return fmt.Errorf("%s is built in; change it with componentsPatches or its --%[1]s-binary flag", c.Name)
	case slices.Contains([]string{"audit", "daemon", "kubelet", "kubectl"}, c.Name):
		return fmt.Errorf("the name %s is taken; choose another", c.Name)
	case c.User != "":
		return fmt.Errorf("user: %w; remove it, as every component runs as the daemon's user", errUnsupported)
	case (c.Binary == "") == (len(c.Command) == 0 && c.Image == ""):
		return errors.New("give either binary, or command or image")
	}
	for index := range c.Volumes {
		if err := l.resolveVolume(&c.Volumes[index]); err != nil {
			return fmt.Errorf("volumes[%d]: %w", index, err)
		}
	}
	if c.Image != "" {
		if err := resolveOwnImage(c); err != nil {
			return err
		}
	}
	for _, variable := range c.Envs {
		if !isWord(variable.Name) {
			return fmt.Errorf("envs: want the name of a variable, found %q", variable.Name)
		}
	}
	for _, port := range c.Ports {
		if max(port.Port, port.HostPort) == 0 || max(port.Port, port.HostPort) > math.MaxUint16 {
			return errors.New("ports: want a port or hostPort from 1 to 65535")
		}
	}
	if err := l.resolveScrapes(c); err != nil {
		return err
	}
	if c.Binary == "" {
		c.Binary, c.Args, c.Command = c.Command[0], slices.Concat(c.Command[1:], c.Args), nil
	}
	if !strings.ContainsAny(c.Binary, "/#") {
		// As in a shell, a bare name is looked up.
		if c.Binary, err = exec.LookPath(c.Binary); err != nil {
			return fmt.Errorf("%w; give its path", err)
		}
	}
	if c.Binary, err = l.reference(c.Binary); err == nil && c.WorkDir != "" {
		c.WorkDir, err = l.absolute(c.WorkDir)
	}
	return err
}

// checkLinks follows a component's links. path holds the components that lead to it.
func (l *loader) checkLinks(name string, path []string) error {
	switch {
	case slices.Contains(path, name):
		return fmt.Errorf("they form a circle: %s", strings.Join(append(path, name), " -> "))
	case !slices.Contains(l.options.Components, name):
		return fmt.Errorf("the cluster has no component %q; it has %s", name, strings.Join(l.options.Components, ", "))
	}
	if index := l.ownIndex(name); index >= 0 {
		for _, link := range l.own[index].Links {
			if err := l.checkLinks(link, append(path, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// OutsidePrograms lists the components whose programs are no part of a Kubernetes release.
func OutsidePrograms(cluster *v1alpha1.KwokctlConfiguration) []v1alpha1.Component {
	programs := slices.Clone(cluster.Components)
	o := cluster.Options
	if slices.Contains(o.Components, componentname.KwokController) && o.KwokControllerBinary != "" {
		programs = append(programs, v1alpha1.Component{Name: componentname.KwokController, Binary: o.KwokControllerBinary})
	}
	if slices.Contains(o.Components, componentname.Prometheus) {
		programs = append(programs, v1alpha1.Component{Name: componentname.Prometheus, Binary: o.PrometheusBinary, Version: o.PrometheusVersion})
	}
	return programs
}
