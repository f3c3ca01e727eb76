package schedcache

import (
	"context"
	"fmt"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// maxScorers bounds the default score plugins that are local, and those that are not.
const maxScorers = 6

type rawValues [maxScorers]int64

// rawScores are a node's scores from the local plugins, before they are normalized.
type rawScores = unique.Handle[rawValues]

// scoreKey is equal for nodes that get equal scores.
type scoreKey struct {
	local  rawScores
	other  otherScores
	spread int64
}

// otherScores are from the plugins that are not local.
type otherScores struct {
	values rawValues
	// ignored says that the node lacks a topology key of the pod's own constraints.
	ignored bool
}

func (c *cycle) RunPreScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	defer c.show(c)()
	return c.Framework.RunPreScorePlugins(ctx, state, pod, nodes)
}

// RunScorePlugins has upstream normalize one node of each group with equal raw scores. The default
// plugins scale a score by the minimum and maximum alone, so the other nodes change nothing.
func (c *cycle) RunScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, *fwk.Status) {
	if len(nodes) == 0 {
		return nil, nil
	}
	candidates := make([]int, len(nodes))
	for index, node := range nodes {
		candidates[index] = c.index[concrete(node)]
	}
	spread, scorer := c.spreadScores(pod, candidates), c.newScorer(state, pod)

	var groups []fwk.NodePluginScores
	var keys []scoreKey
	groupOf, seen := make([]int, len(nodes)), map[scoreKey]int{}
	for index, at := range candidates {
		key, status := scorer.keyOf(ctx, at)
		if !status.IsSuccess() {
			return nil, status
		}
		if spread != nil {
			key.spread = spread[index]
		}
		if index > 0 && key == keys[groupOf[index-1]] {
			groupOf[index] = groupOf[index-1]
			continue
		}
		group, ok := seen[key]
		if !ok {
			group, seen[key] = len(groups), len(groups)
			groups, keys = append(groups, fwk.NodePluginScores{Name: c.summaries[at].name, RawScores: scorer.named(key)}), append(keys, key)
		}
		groupOf[index] = group
	}
	if status := c.NormalizeScores(ctx, state, pod, groups); !status.IsSuccess() {
		return nil, status
	}
	for group := range groups {
		if spread != nil {
			groups[group].Scores = append(groups[group].Scores, fwk.PluginScore{Name: names.PodTopologySpread, Score: keys[group].spread})
			groups[group].TotalScore += keys[group].spread
		}
		// Nodes share this slice, and the scheduler appends extenders' scores.
		groups[group].Scores = slices.Clip(groups[group].Scores)
	}
	c.scores = c.scores[:0]
	for index, at := range candidates {
		c.scores = append(c.scores, groups[groupOf[index]])
		c.scores[index].Name = c.summaries[at].name
	}
	return c.scores, nil
}

// scorer asks the plugins that PreScore left to run.
type scorer struct {
	*cycle
	state        fwk.CycleState
	pod          *corev1.Pod
	local, other []fwk.ScorePlugin
	// ofClass has the scores of other. It is nil unless they all follow selectors.
	ofClass map[nodeClass]otherScores
}

func (c *cycle) newScorer(state fwk.CycleState, pod *corev1.Pod) *scorer {
	s := &scorer{cycle: c, state: state, pod: pod}
	for _, plugin := range c.scorers {
		switch name := plugin.Name(); {
		case state.GetSkipScorePlugins().Has(name):
		case isLocalScorer(name):
			s.local = append(s.local, plugin)
		case (name == names.DynamicResources || name == names.VolumeBinding) && state.GetSkipFilterPlugins().Has(name):
			// These give 0 to a pod without claims, as NormalizeScores does for a missing score.
		default:
			s.other = append(s.other, plugin)
		}
	}
	if c.related != nil && allFollowSelectors(s.other) {
		s.ofClass = map[nodeClass]otherScores{}
	}
	return s
}

func (s *scorer) keyOf(ctx context.Context, at int) (key scoreKey, status *fwk.Status) {
	known := &nodeResult{}
	if s.results != nil {
		known = &s.results[at]
	}
	if generation := s.summaries[at].generation; known.scoredAt != generation {
		values, status := s.ask(ctx, s.local, at)
		if !status.IsSuccess() {
			return key, status
		}
		known.scoredAt, known.raw = generation, unique.Make(values)
	}
	if key.local = known.raw; len(s.other) == 0 {
		return key, nil
	}
	var class nodeClass
	if s.ofClass != nil {
		class = s.related.classOf(at)
	}
	other, found := s.ofClass[class]
	if !found {
		other.ignored = slices.ContainsFunc(s.pod.Spec.TopologySpreadConstraints, func(constraint corev1.TopologySpreadConstraint) bool {
			return constraint.WhenUnsatisfiable == corev1.ScheduleAnyway && s.topologyOf(constraint.TopologyKey).domains[at] == noDomain
		})
		if other.values, status = s.ask(ctx, s.other, at); s.ofClass != nil {
			s.ofClass[class] = other
		}
	}
	key.other = other
	return key, status
}

func (s *scorer) ask(ctx context.Context, plugins []fwk.ScorePlugin, at int) (values rawValues, status *fwk.Status) {
	for index, plugin := range plugins {
		node := s.nodes[at]
		if s.related != nil && s.related.viewOf[at] != 0 && followsSelectors(plugin.Name()) {
			node = s.related.views[s.related.viewOf[at]-1]
		}
		if values[index], status = plugin.Score(ctx, s.state, s.pod, node); !status.IsSuccess() {
			return values, fwk.AsStatus(fmt.Errorf("running Score plugin %q: %w", plugin.Name(), status.AsError()))
		}
	}
	return values, nil
}

func (s *scorer) named(key scoreKey) []fwk.PluginScore {
	scores, local := make([]fwk.PluginScore, 0, len(s.local)+len(s.other)), key.local.Value()
	for index, plugin := range s.local {
		scores = append(scores, fwk.PluginScore{Name: plugin.Name(), Score: local[index]})
	}
	for index, plugin := range s.other {
		scores = append(scores, fwk.PluginScore{Name: plugin.Name(), Score: key.other.values[index]})
	}
	return scores
}
