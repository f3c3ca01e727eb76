package schedcache

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
)

// plugins are those of one profile. A local one looks only at a pod's signature and one node.
type plugins struct {
	// The first leadingLocals filters are local.
	filters       []fwk.FilterPlugin
	leadingLocals int
	scorers       []fwk.ScorePlugin
	spreadWeight  int64
	// shown is the cycle whose PreFilter or PreScore plugins are running, or nil.
	shown *cycle
}

func isLocalFilter(name string) bool {
	return slices.Contains([]string{names.NodeName, names.NodeUnschedulable, names.TaintToleration, names.NodeAffinity, names.NodePorts, names.NodeResourcesFit}, name)
}

// ImageLocality also reads the number of nodes, and how many had an image when the node last changed.
func isLocalScorer(name string) bool {
	return slices.Contains([]string{names.TaintToleration, names.NodeAffinity, names.NodeResourcesFit, names.NodeResourcesBalancedAllocation, names.ImageLocality}, name)
}

// followsSelectors names the plugins that go through the cluster's pods.
func followsSelectors(name string) bool {
	return name == names.PodTopologySpread || name == names.InterPodAffinity
}

func allFollowSelectors[P fwk.Plugin](plugins []P) bool {
	return !slices.ContainsFunc(plugins, func(plugin P) bool { return !followsSelectors(plugin.Name()) })
}

// adaptPlugins has the plugins that follow selectors see only the related pods while a cycle is shown.
func adaptPlugins(profile framework.Framework) *plugins {
	p := &plugins{
		filters: *private.Field[[]fwk.FilterPlugin](profile, "filterPlugins"), scorers: *private.Field[[]fwk.ScorePlugin](profile, "scorePlugins"),
		spreadWeight: int64((*private.Field[map[string]int](profile, "scorePluginWeight"))[names.PodTopologySpread]),
	}
	p.leadingLocals = slices.IndexFunc(p.filters, func(plugin fwk.FilterPlugin) bool { return !isLocalFilter(plugin.Name()) })
	for name, plugin := range *private.Field[map[string]fwk.Plugin](profile, "pluginsMap") {
		if followsSelectors(name) {
			lister, parallelizer := private.Field[fwk.SharedLister](plugin, "sharedLister"), private.Field[fwk.Parallelizer](plugin, "parallelizer")
			*lister, *parallelizer = relatedLister{*lister, p}, inlineIfFew{*parallelizer}
		}
	}
	preFilters := *private.Field[[]fwk.PreFilterPlugin](profile, "preFilterPlugins")
	for at, plugin := range preFilters {
		if followsSelectors(plugin.Name()) {
			preFilters[at] = relatedPreFilter{plugin, p}
		}
	}
	preScorers := *private.Field[[]fwk.PreScorePlugin](profile, "preScorePlugins")
	for at, plugin := range preScorers {
		if plugin.Name() == names.PodTopologySpread {
			preScorers[at] = ownConstraintsOnly{plugin, p}
		}
	}
	return p
}

// show returns the function that ends the showing.
func (p *plugins) show(c *cycle) func() {
	p.shown = c
	return func() { p.shown = nil }
}

// shownPods returns nil if the plugins are to see all pods.
func (p *plugins) shownPods() *relatedPods {
	if p.shown == nil {
		return nil
	}
	return p.shown.related
}

type relatedPreFilter struct {
	fwk.PreFilterPlugin
	plugins *plugins
}

func (f relatedPreFilter) PreFilter(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	switch related := f.plugins.shownPods(); {
	case related == nil:
	case f.Name() == names.PodTopologySpread:
		nodes = related.withDomainsOf(pod, nodes)
	default:
		nodes = related.nodes()
	}
	return f.PreFilterPlugin.PreFilter(ctx, state, pod, nodes)
}

// ownConstraintsOnly leaves the default constraints to spreadScores.
type ownConstraintsOnly struct {
	fwk.PreScorePlugin
	plugins *plugins
}

func (s ownConstraintsOnly) PreScore(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	if s.plugins.shown != nil && len(pod.Spec.TopologySpreadConstraints) == 0 {
		return fwk.NewStatus(fwk.Skip)
	}
	return s.PreScorePlugin.PreScore(ctx, state, pod, nodes)
}

type relatedLister struct {
	fwk.SharedLister
	plugins *plugins
}

func (l relatedLister) NodeInfos() fwk.NodeInfoLister {
	if related := l.plugins.shownPods(); related != nil {
		return fixedList{l.SharedLister.NodeInfos(), related.nodes()}
	}
	return l.SharedLister.NodeInfos()
}

// fixedList gives one list for all. The plugins get nothing from a node that does not belong in one.
type fixedList struct {
	fwk.NodeInfoLister
	nodes []fwk.NodeInfo
}

func (l fixedList) List() ([]fwk.NodeInfo, error)                     { return l.nodes, nil }
func (l fixedList) HavePodsWithAffinityList() ([]fwk.NodeInfo, error) { return l.nodes, nil }
func (l fixedList) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.nodes, nil
}

func (l fixedList) HavePodsWithRequiredNonHostScopedAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.nodes, nil
}

// inline does all work on the calling goroutine, for pieces that cost less than starting others.
type inline struct{}

func (inline) Until(ctx context.Context, pieces int, work workqueue.DoWorkPieceFunc, _ string) {
	for piece := 0; piece < pieces && ctx.Err() == nil; piece++ {
		work(piece)
	}
}

const fewPieces = 500

type inlineIfFew struct{ many fwk.Parallelizer }

func (p inlineIfFew) Until(ctx context.Context, pieces int, work workqueue.DoWorkPieceFunc, operation string) {
	if pieces > fewPieces {
		p.many.Until(ctx, pieces, work, operation)
	} else {
		inline{}.Until(ctx, pieces, work, operation)
	}
}
