package controlplane

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	schedulerapi "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain"
)

// Filter runs those of upstream's default filters that need only nodes, pods
// and namespaces, which every supported release serves alike.
func Filter(ctx context.Context, pod *corev1.Pod, world explain.ClusterState) ([]explain.Refusal, error) {
	profile, err := filterProfile(ctx, world)
	if err != nil {
		return nil, err
	}
	cycle, state := newObservedCycle(profile), framework.NewCycleState()
	limit, status, _ := cycle.RunPreFilterPlugins(ctx, state, pod)
	if status.IsRejected() {
		return cycle.refusals(), nil
	}
	if !status.IsSuccess() {
		return nil, status.AsError()
	}
	nodes, err := profile.SnapshotSharedLister().NodeInfos().List()
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if !limit.AllNodes() && !limit.NodeNames.Has(node.Node().Name) {
			continue
		}
		if status := profile.RunFilterPlugins(ctx, state, pod, node); status.IsRejected() {
			cycle.refuse(node.Node().Name, status.Plugin(), status.Message())
		} else if !status.IsSuccess() {
			return nil, status.AsError()
		}
	}
	return cycle.refusals(), nil
}

func filterProfile(ctx context.Context, world explain.ClusterState) (framework.Framework, error) {
	metrics.Register() // Plugins count their work in these.
	defaults, err := latest.Default()
	if err != nil {
		return nil, err
	}
	wanted := []string{
		names.NodeUnschedulable, names.NodeName, names.TaintToleration, names.NodeAffinity, names.NodePorts,
		names.NodeResourcesFit, names.PodTopologySpread, names.InterPodAffinity,
		names.PrioritySort, names.DefaultBinder, // No profile is valid without these.
	}
	profile := &defaults.Profiles[0]
	profile.Plugins.MultiPoint.Enabled = slices.DeleteFunc(profile.Plugins.MultiPoint.Enabled, func(plugin schedulerapi.Plugin) bool {
		return !slices.Contains(wanted, plugin.Name)
	})
	features := feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate)
	features.EnableDRAExtendedResource = false // It needs the devices.
	registry := plugins.NewInTreeRegistry()
	registry[names.NodeResourcesFit] = frameworkruntime.FactoryAdapter(features, noderesources.NewFit)

	// The informers never start: plugins only read their stores.
	listers := informers.NewSharedInformerFactory(&kubernetes.Clientset{}, 0)
	for index := range world.Namespaces {
		if err := listers.Core().V1().Namespaces().Informer().GetStore().Add(&world.Namespaces[index]); err != nil {
			return nil, err
		}
	}
	return frameworkruntime.NewFramework(ctx, registry, profile,
		frameworkruntime.WithInformerFactory(listers),
		frameworkruntime.WithSnapshotSharedLister(cache.NewSnapshot(world.Pods, world.Nodes)))
}
