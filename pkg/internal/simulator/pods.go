package simulator

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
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
	settings.Workers = o.Tuning.PodWorkers
	return settings
}

func (t Tuning) podInformer(client kubernetes.Interface) coreinformers.PodIndexInformer {
	if listing, is := client.(listingClient); is && t.StreamPods {
		client = listing.Interface
	}
	return coreinformers.NewTypedFilteredPodInformer(client, metav1.NamespaceAll, 0, nil, func(list *metav1.ListOptions) {
		workloop.ListLatest(list)
		if t.UnpagedPods {
			list.Limit = 0
		}
	})
}
