package schedcache

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
)

func (c *cycle) chooseFilters(skipped sets.Set[string]) {
	for at, plugin := range c.filters {
		switch {
		case skipped.Has(plugin.Name()):
		case at < c.leadingLocals:
			c.localFilters = append(c.localFilters, plugin)
		default:
			c.otherFilters = append(c.otherFilters, plugin)
		}
	}
	if c.related != nil && allFollowSelectors(c.otherFilters) {
		c.byClass = map[nodeClass]*fwk.Status{}
	}
}

// RunFilterPluginsWithNominatedPods leaves a node with nominated pods, and the wording of errors, to upstream.
func (c *cycle) RunFilterPluginsWithNominatedPods(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	if at := c.index[concrete(node)]; c.results != nil && !c.mayHaveNominees(at) {
		status := c.filterLocally(ctx, state, pod, at)
		if status == nil && c.otherFilters != nil {
			status = c.filterWidely(ctx, state, pod, at)
		}
		if status == nil {
			return nil
		} else if status.IsRejected() {
			return new(*status) // The caller may change it.
		}
	}
	return c.Framework.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
}

// nomineeCycles is for how many cycles a node is taken to keep its nominated pods, as asking copies them.
const nomineeCycles = 16

func (c *cycle) mayHaveNominees(at int) bool {
	node := &c.summaries[at]
	if node.nominatedFor > 0 {
		node.nominatedFor--
	} else if len(c.NominatedPodsForNode(node.name)) > 0 {
		node.nominatedFor = nomineeCycles
	} else {
		return false
	}
	return true
}

func (c *cycle) filterLocally(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, at int) *fwk.Status {
	known := &c.results[at]
	if generation := c.summaries[at].generation; known.filteredAt != generation {
		known.filteredAt, known.rejection = generation, runFilters(ctx, c.localFilters, state, pod, c.nodes[at])
	}
	return known.rejection
}

func (c *cycle) filterWidely(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, at int) *fwk.Status {
	if c.byClass == nil {
		return runFilters(ctx, c.otherFilters, state, pod, c.nodes[at])
	}
	class := c.related.classOf(at)
	status, known := c.byClass[class]
	if !known {
		status = runFilters(ctx, c.otherFilters, state, pod, c.nodes[at])
		c.byClass[class] = status
	}
	return status
}

func runFilters(ctx context.Context, filters []fwk.FilterPlugin, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	for _, plugin := range filters {
		if status := plugin.Filter(ctx, state, pod, node); !status.IsSuccess() {
			return status.WithPlugin(plugin.Name())
		}
	}
	return nil
}

// Parallelizer starts no goroutines unless a filter has real work for each node, as those of claims have.
func (c *cycle) Parallelizer() fwk.Parallelizer {
	if c.byClass == nil {
		return c.Framework.Parallelizer()
	}
	return inline{}
}
