// Package schedcache gives upstream's scheduler the feasible nodes and scores
// that its default plugins would, without asking them again about nodes that
// have not changed, or showing them pods that cannot matter.
//
// Nothing here listens to events. The scheduler gives a node a new generation
// whenever the node or its pods change, and every cache entry is valid for one.
package schedcache

import (
	"context"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/component-base/featuregate"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Accelerate puts the caches in front of those profiles that have the default
// plugins and arguments, unless a gate was set, and returns their names.
func Accelerate(engine *scheduler.Scheduler, profiles []config.KubeSchedulerProfile, listers informers.SharedInformerFactory, gates featuregate.MutableVersionedFeatureGate) ([]string, error) {
	for gate := range gates.GetAll() {
		if gates.ExplicitlySet(gate) {
			return nil, nil
		}
	}
	defaults, err := latest.Default()
	if err != nil {
		return nil, err
	}
	known := defaults.Profiles[0]
	caches := map[string]*profileCache{}
	for _, profile := range profiles {
		if reflect.DeepEqual(profile.Plugins, known.Plugins) && reflect.DeepEqual(profile.PluginConfig, known.PluginConfig) {
			caches[profile.SchedulerName] = newProfileCache(engine.Profiles[profile.SchedulerName], listers, gates)
		}
	}
	schedule := engine.SchedulePod
	engine.SchedulePod = func(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *framework.QueuedPodInfo) (scheduler.ScheduleResult, error) {
		// A pod group's cycle changes nodes and leaves their generations.
		if cached := caches[profile.ProfileName()]; cached != nil && !state.IsPodGroupSchedulingCycle() {
			current := &cycle{Framework: profile, profileCache: cached}
			defer current.end(pod.Pod)
			profile = current
		}
		return schedule(ctx, profile, state, pod)
	}
	return sets.List(sets.KeySet(caches)), nil
}

// cycle is a profile for the scheduling of one pod. Cycles run one at a time.
type cycle struct {
	framework.Framework
	*profileCache
	signature string
	// results is nil unless the pod has a signature.
	results []nodeResult
	// related is nil if one of the pod's selectors is invalid.
	related *relatedPods
	// These are the plugins that PreFilter left to run.
	localFilters, otherFilters []fwk.FilterPlugin
	// byClass has the results of otherFilters. It is nil unless they all follow selectors, and so run on one goroutine.
	byClass map[nodeClass]*fwk.Status
}

func (c *cycle) RunPreFilterPlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string]) {
	nodes, err := c.SnapshotSharedLister().NodeInfos().List()
	if err != nil {
		return nil, fwk.AsStatus(err), nil
	}
	c.update(nodes)
	c.related = c.relatedTo(pod)
	defer c.show(c)()
	result, status, narrowing := c.Framework.RunPreFilterPlugins(ctx, state, pod)
	// A pod that names its nodes, as a DaemonSet's does, is the only one with its signature.
	if signature, ok := signatureOf(pod); ok && result.AllNodes() && !c.usesDeviceClass(pod) {
		c.signature, c.results = signature, perNode[nodeResult](c.signatures, signature, len(nodes))
		c.chooseFilters(state.GetSkipFilterPlugins())
	}
	return result, status, narrowing
}

// end drops what the plugins said while a DeviceClass appeared, which would be wrong once that is gone.
func (c *cycle) end(pod *corev1.Pod) {
	if c.results != nil && c.usesDeviceClass(pod) {
		c.signatures.Remove(c.signature)
	}
}
