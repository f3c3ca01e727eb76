// Package config declares the options of a cluster and their flags, and answers questions about a loaded configuration.
// Package load resolves one, kwokconfig resolves that of the program kwok, and rewrite prints them.
package config

import (
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

// Loaded is a valid configuration of a cluster, and where its parts came from.
type Loaded struct {
	// Cluster has every default filled in but automatic ports, which are 0. Options.Components is the final set,
	// the heartbeat factor is applied, paths are absolute, and each component that runs has at most one patch.
	Cluster v1alpha1.KwokctlConfiguration
	// Objects are the rules and fleets that the files hold.
	Objects []Object
	// KwokObjects are the objects of kwok's kinds that the files hold, in their order.
	KwokObjects []KwokObject
	// Stages are the Stages among them, compiled.
	Stages []*stage.Stage
	// Resources are the KwokctlResources that the files hold.
	Resources []Resource
	// Warnings are for the user, one line each.
	Warnings []string

	// Origins says what set each option, by JSON name. An option at its default has none.
	Origins map[string]string
	// Switched holds the components that each option which is folded into Components turns on or off.
	Switched map[string][]string
	// Patches and UserComponents are as the user gave them, before they were joined into Cluster.
	Patches        []Patch
	UserComponents []UserComponent
	// ControllerOrigins say what set each option of Cluster.Status.Controller.
	ControllerOrigins []string
}

// Object is a NodeRule, NodeFleet or PodRule from a file, to be created with the cluster.
type Object struct {
	Source, Kind, Name string
	JSON               []byte
}

// KwokObject is a Stage, or an object of another of kwok's kinds, from a file.
type KwokObject struct {
	Source, Kind string
	Object       kwokkind.Object
}

// Resource is a KwokctlResource from a file.
type Resource struct {
	Source string
	v1alpha1.KwokctlResource
}

// Patch is what one entry of a file, or one flag, adds to a component.
type Patch struct {
	v1alpha1.ComponentPatch
	Origin string
}

// UserComponent is an entry of `components` in a file: a program of the user's that runs beside the control plane.
type UserComponent struct {
	v1alpha1.Component
	Origin string
}

// SplitKwokObjects splits the objects into those that the cluster keeps in a file, and those that are created in its API.
func (l *Loaded) SplitKwokObjects() (file []kwokkind.Object, api []KwokObject) {
	for _, object := range l.KwokObjects {
		if slices.Contains(l.Cluster.Options.EnableCRDs, object.Kind) {
			api = append(api, object)
		} else {
			file = append(file, object.Object)
		}
	}
	return file, api
}

// BeyondStages returns the origins of the settings and objects that kubernetes-sigs/kwok's controller, which only plays Stages, would ignore.
func (l *Loaded) BeyondStages() []string {
	o := l.Cluster.Options
	var origins []string
	for field, asked := range map[string]bool{
		"followCommands": o.FollowCommands, "checkReferences": o.CheckReferences, "podSeed": o.PodSeed != 0, "podEvents": o.PodEvents != "none",
		"simulateVolumes": *o.SimulateVolumes, "simulateLoadBalancers": *o.SimulateLoadBalancers, "stages": o.Stages == OverlayStages,
		"fidelity": o.Fidelity == StrictFidelity,
	} {
		if asked && l.Origins[field] != "" {
			origins = append(origins, l.Origins[field])
		}
	}
	slices.Sort(origins)
	for _, object := range l.Objects {
		origins = append(origins, object.Source+": "+object.Kind+" "+object.Name)
	}
	return origins
}
