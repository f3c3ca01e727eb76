package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/release/addon"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// BuiltInComponents lists those that can run, in the order in which users see them.
func BuiltInComponents() []string {
	return []string{componentname.Etcd, componentname.KubeApiserver, componentname.InsecureProxy, componentname.KubeControllerManager, componentname.KubeScheduler, componentname.KwokController, componentname.Prometheus}
}

// RequiredComponents lists those that cannot be disabled.
func RequiredComponents() []string {
	return []string{componentname.Etcd, componentname.KubeApiserver}
}

func checkAddable(name string) error {
	return checkComponent(name, slices.Concat(BuiltInComponents(), []string{componentname.MetricsServer}, addon.Names()))
}

// CheckRunnable fails unless name is a built-in component or an add-on that takes settings.
func CheckRunnable(name string) error {
	if name == componentname.MetricsServer {
		return fmt.Errorf("%s takes no settings, as %s serves the metrics API itself", name, componentname.KwokController)
	}
	return checkComponent(name, append(BuiltInComponents(), addon.Names()...))
}

func checkRemovable(name string) error {
	switch {
	case slices.Contains(RequiredComponents(), name):
		return fmt.Errorf("%s cannot be disabled, as no cluster works without it", name)
	case slices.Contains(kwokcompat.UnsupportedComponents(), name):
		return nil
	}
	return checkAddable(name)
}

func checkComponent(name string, supported []string) error {
	if slices.Contains(kwokcompat.UnsupportedComponents(), name) {
		return fmt.Errorf("component %q: %w; leave it out: %s", name, kwokcompat.ErrUnsupported, kwokcompat.RemedyFor(name))
	}
	return CheckChoice("component", name, supported)
}

// CheckChoice fails unless name is one of supported. The noun says what is named.
func CheckChoice(noun, name string, supported []string) error {
	if !slices.Contains(supported, name) {
		return fmt.Errorf("unknown %s %q; this release has %s", noun, name, strings.Join(supported, ", "))
	}
	return nil
}

// OutsidePrograms lists the components whose programs do not come from a Kubernetes or etcd release.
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

// ImageComponent is a component whose program can come from an image. A resolved configuration holds
// that image in the component's binary option, so that other code has one field to read.
type ImageComponent struct {
	Component string
	// Stem starts the names of its options, and Prefix is the option that holds its registry.
	Stem, Prefix string
}

// ImageComponents lists them.
func ImageComponents() []ImageComponent {
	return []ImageComponent{
		{componentname.Etcd, "etcd", "etcdImagePrefix"},
		{componentname.KubeApiserver, "kubeApiserver", "kubeImagePrefix"},
		{componentname.KubeControllerManager, "kubeControllerManager", "kubeImagePrefix"},
		{componentname.KubeScheduler, "kubeScheduler", "kubeImagePrefix"},
		{componentname.KwokController, "kwokController", ""},
		{skew.Kubectl, "kubectl", ""},
		{componentname.Prometheus, "prometheus", "prometheusImagePrefix"},
	}
}

// Runs reports whether a resolved configuration has a component or an add-on.
func Runs(o v1alpha1.KwokctlOptions, name string) bool {
	return slices.Contains(o.Components, name) || slices.Contains(o.Enable, name)
}
