// Package schedcache gives upstream's scheduler the feasible nodes and scores
// that its default plugins would, without asking them again about nodes that
// have not changed.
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
	"k8s.io/kubernetes/pkg/scheduler/framework/parallelize"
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
			caches[profile.SchedulerName] = newProfileCache(engine.Profiles[profile.SchedulerName].ListPlugins(), listers)
		}
	}
	schedule := engine.SchedulePod
	engine.SchedulePod = func(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *framework.QueuedPodInfo) (scheduler.ScheduleResult, error) {
		// A pod group's cycle changes nodes and leaves their generations.
		if cached := caches[profile.ProfileName()]; cached != nil && !state.IsPodGroupSchedulingCycle() {
			profile = &cycle{Framework: profile, profileCache: cached}
		}
		return schedule(ctx, profile, state, pod)
	}
	return sets.List(sets.KeySet(caches)), nil
}

// cycle is a profile for the scheduling of one pod. Cycles run one at a time.
type cycle struct {
	framework.Framework
	*profileCache
	// results is nil unless the pod has a signature.
	results []nodeResult
	// filtersAreLocal says that each filter which runs for this pod looks only at it and one node.
	filtersAreLocal bool
}

func (c *cycle) RunPreFilterPlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string]) {
	nodes, err := c.SnapshotSharedLister().NodeInfos().List()
	if err != nil {
		return nil, fwk.AsStatus(err), nil
	}
	c.update(nodes)
	result, status, narrowing := c.Framework.RunPreFilterPlugins(ctx, state, pod)
	if signature, ok := signatureOf(pod); ok {
		c.results = c.resultsFor(signature)
		c.filtersAreLocal = state.GetSkipFilterPlugins().IsSuperset(c.nonLocalFilters)
	}
	return result, status, narrowing
}

// RunFilterPluginsWithNominatedPods caches only that a pod fits, as the caller may change the status of a rejection.
func (c *cycle) RunFilterPluginsWithNominatedPods(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	if !c.filtersAreLocal || len(c.NominatedPodsForNode(node.Node().Name)) > 0 {
		return c.Framework.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
	}
	known := &c.results[c.index[node]]
	if known.fitsAt == node.GetGeneration() {
		return nil
	}
	status := c.Framework.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
	if status.IsSuccess() {
		known.fitsAt = node.GetGeneration()
	}
	return status
}

// Parallelizer has one worker when results are cached, as reading them costs less than starting goroutines.
func (c *cycle) Parallelizer() fwk.Parallelizer {
	if c.filtersAreLocal {
		return parallelize.NewParallelizer(1)
	}
	return c.Framework.Parallelizer()
}
