package load

import (
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
)

// mergeUserComponents lets a later entry take the place of an earlier one of its name.
func (l *Merged) mergeUserComponents(source string, components []v1alpha1.Component) {
	for index, component := range components {
		own := config.UserComponent{Component: component, Origin: fmt.Sprintf("%s: components[%d]", source, index)}
		if earlier := l.userComponentIndex(component.Name); earlier >= 0 {
			l.UserComponents[earlier] = own
		} else {
			l.UserComponents = append(l.UserComponents, own)
		}
	}
}

func (l *Merged) userComponentIndex(name string) int {
	return slices.IndexFunc(l.UserComponents, func(own config.UserComponent) bool { return own.Name == name })
}

// checkKnown is CheckRunnable for a setting that may also name one of the user's components.
func (l *Merged) checkKnown(name string) error {
	if l.userComponentIndex(name) >= 0 {
		return nil
	}
	return config.CheckRunnable(name)
}

// resolveUserComponents checks the user's components and, as kwok does, lists them first.
func (l *selected) resolveUserComponents() {
	var names []string
	for index := range l.UserComponents {
		own := &l.UserComponents[index]
		if err := l.resolveUserComponent(&own.Component); err != nil {
			l.Fail(own.Origin, err)
		}
		names = append(names, own.Name)
		l.Cluster.Components = append(l.Cluster.Components, own.Component)
	}
	l.Options.Components = append(names, l.Options.Components...)
	for _, own := range l.UserComponents {
		if err := l.checkLinks(own.Name, nil); err != nil {
			l.Fail(own.Origin+".links", err)
		}
	}
}

func (l *selected) resolveUserComponent(c *v1alpha1.Component) (err error) {
	switch {
	case len(validation.IsDNS1123Label(c.Name)) > 0:
		return fmt.Errorf("want a name of lower-case letters, digits and dashes, found %q", c.Name)
	case slices.Contains(config.BuiltInComponents(), c.Name):
		return fmt.Errorf("%s is built in; change it with componentsPatches or its --%[1]s-binary flag", c.Name)
	case slices.Contains([]string{"audit", "daemon", "kubelet", "kubectl"}, c.Name):
		return fmt.Errorf("the name %s is taken; choose another", c.Name)
	case c.User != "":
		return fmt.Errorf("user: %w; remove it, as every component runs as the daemon's user", kwokcompat.ErrUnsupported)
	case (c.Binary == "") == (len(c.Command) == 0 && c.Image == ""):
		return errors.New("give either binary, or command or image")
	}
	for index := range c.Volumes {
		if err := l.resolveVolume(&c.Volumes[index]); err != nil {
			return fmt.Errorf("volumes[%d]: %w", index, err)
		}
	}
	if c.Image != "" {
		if err := resolveUserImage(c); err != nil {
			return err
		}
	}
	for _, variable := range c.Envs {
		if !config.IsWord(variable.Name) {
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
	if c.Binary, err = l.PathOrURL(c.Binary); err == nil && c.WorkDir != "" {
		c.WorkDir, err = l.Absolute(c.WorkDir)
	}
	return err
}

// checkLinks follows a component's links. path holds the components that lead to it.
func (l *selected) checkLinks(name string, path []string) error {
	switch {
	case slices.Contains(path, name):
		return fmt.Errorf("they form a cycle: %s", strings.Join(append(path, name), " -> "))
	case !slices.Contains(l.Options.Components, name):
		return fmt.Errorf("the cluster has no component %q; it has %s", name, strings.Join(l.Options.Components, ", "))
	}
	if index := l.userComponentIndex(name); index >= 0 {
		for _, link := range l.UserComponents[index].Links {
			if err := l.checkLinks(link, append(path, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
