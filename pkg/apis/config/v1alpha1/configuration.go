// Package v1alpha1 holds the types of kwokctl's configuration files.
package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// APIVersion is the apiVersion of the kinds in this package.
	APIVersion = "config.kwok.x-k8s.io/v1alpha1"
	// KwokctlConfigurationKind is the kind of a KwokctlConfiguration.
	KwokctlConfigurationKind = "KwokctlConfiguration"
)

// KwokctlConfiguration describes one cluster. Users write it in part; a cluster stores it fully resolved.
type KwokctlConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Options are the settings of the cluster.
	Options KwokctlOptions `json:"options,omitzero"`
	// ComponentsPatches add arguments and environment variables to components.
	ComponentsPatches []ComponentPatch `json:"componentsPatches,omitempty"`
	// Components are the programs that make up the cluster.
	Components []Component `json:"components,omitempty"`
	// Status is written by kwokctl.
	Status KwokctlStatus `json:"status,omitzero"`
}

// ComponentPatch changes how one component is run.
type ComponentPatch struct {
	// Name is the component to change.
	Name string `json:"name"`
	// ExtraArgs are applied in order to the component's arguments.
	ExtraArgs []ExtraArg `json:"extraArgs,omitempty"`
	// ExtraEnvs are added to the component's environment.
	ExtraEnvs []Env `json:"extraEnvs,omitempty"`
	// ExtraVolumes give the component paths of the host.
	ExtraVolumes []Volume `json:"extraVolumes,omitempty"`
}

// ExtraArg is one command-line flag of a component.
type ExtraArg struct {
	// Key is the flag's name without dashes.
	Key string `json:"key"`
	// Value is the flag's value. Nil gives a bare flag.
	Value *string `json:"value,omitempty"`
	// Override replaces the flag of the same name instead of adding another.
	Override bool `json:"override,omitempty"`
}

// Env is an environment variable.
type Env struct {
	// Name is the variable's name.
	Name string `json:"name"`
	// Value is the variable's value.
	Value string `json:"value,omitempty"`
}
