package simulator

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/behavior"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod"
)

func (o Options) podSettings() pod.Settings {
	settings := pod.Settings{Defaults: behavior.Defaults{FollowCommands: o.FollowCommands, CheckReferences: o.CheckReferences, Seed: o.PodSeed}}
	settings.Disregard = o.Disregard
	if o.PodEvents != "none" {
		settings.EventTypes = append(settings.EventTypes, corev1.EventTypeWarning)
	}
	if o.PodEvents == "all" {
		settings.EventTypes = append(settings.EventTypes, corev1.EventTypeNormal)
	}
	return settings
}
