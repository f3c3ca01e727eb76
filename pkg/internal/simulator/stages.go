package simulator

import (
	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/stages"
)

func (o Options) stageSettings(custom *crd.Client, share *shard.Share) stages.Settings {
	settings := stages.Settings{Files: kwokkind.InFiles[*v1alpha1.Stage](o.Kwok), Overlay: o.OverlayStages, Disregard: o.Disregard, Share: share}
	if o.ExternalCluster {
		scope, _ := o.NodeScope() // New has checked it.
		settings.Manages = scope.Contains
	}
	if kwokkind.InAPI[*v1alpha1.Stage](o.Kwok) {
		settings.API = custom.Stages
	}
	return settings
}
