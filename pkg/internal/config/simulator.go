package config

import (
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// SimulatorSettings maps the options that kwokctl and the program kwok share to the simulator's settings.
func SimulatorSettings(o v1alpha1.KwokctlOptions) simconfig.Settings {
	return simconfig.Settings{
		KubeletPort:      10250, // Nodes publish the usual port even where nothing listens on it.
		StatusPeriod:     o.NodeStatusPeriod.Duration,
		AllowVersionSkew: o.AllowVersionSkew,
		FollowCommands:   o.FollowCommands,
		CheckReferences:  o.CheckReferences,
		PodEvents:        o.PodEvents,
		PodSeed:          o.PodSeed,
		Volumes:          ptr.Deref(o.SimulateVolumes, false),
		LoadBalancers:    ptr.Deref(o.SimulateLoadBalancers, false),
		OverlayStages:    o.Stages == OverlayStages,
	}
}
