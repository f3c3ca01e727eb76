package simulator

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/behavior"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

func (o Options) podSettings(share *shard.Share) pod.Settings {
	settings := pod.Settings{Defaults: behavior.Defaults{FollowCommands: o.FollowCommands, CheckReferences: o.CheckReferences, Seed: o.PodSeed}}
	settings.Disregard, settings.Share = o.Disregard, share
	if o.PodEvents != "none" {
		settings.EventTypes = append(settings.EventTypes, corev1.EventTypeWarning)
	}
	if o.PodEvents == "all" {
		settings.EventTypes = append(settings.EventTypes, corev1.EventTypeNormal)
	}
	return settings
}
