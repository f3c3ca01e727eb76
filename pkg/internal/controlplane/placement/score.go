package placement

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// mostScorers bounds the default score plugins, with room to spare.
const mostScorers = 12

// RunPreScorePlugins has PodTopologySpread skip a pod that would get its default
// constraints, by showing it one constraint that is not for scoring.
func (c *cycle) RunPreScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	if len(pod.Spec.TopologySpreadConstraints) == 0 {
		shown := *pod
		shown.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{WhenUnsatisfiable: corev1.DoNotSchedule}}
		pod = &shown
	}
	return c.Framework.RunPreScorePlugins(ctx, state, pod, nodes)
}

// RunScorePlugins has upstream normalize one node of each kind. The default
// plugins scale a score by the least and greatest alone, so equal nodes add nothing.
func (c *cycle) RunScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, *fwk.Status) {
	if len(pod.Spec.TopologySpreadConstraints) > 0 || len(nodes) == 0 {
		return c.Framework.RunScorePlugins(ctx, state, pod, nodes)
	}
	candidates := make([]int, len(nodes))
	for index, node := range nodes {
		candidates[index] = c.index[node]
	}
	spread := c.spreadScores(pod, candidates)
	scorersAreLocal := c.answers != nil && state.GetSkipScorePlugins().IsSuperset(c.wideScorers)

	type likeness struct {
		raw    [mostScorers]int64
		spread int64
	}
	var kinds []fwk.NodePluginScores
	var kindSpread []int64
	kindOf, seen := make([]int, len(nodes)), map[likeness]int{}
	for index, at := range candidates {
		raw, status := c.rawScores(ctx, state, pod, at, scorersAreLocal)
		if !status.IsSuccess() {
			return nil, status
		}
		var like likeness
		for plugin, score := range raw {
			like.raw[plugin] = score.Score
		}
		if spread != nil {
			like.spread = spread[index]
		}
		kind, ok := seen[like]
		if !ok {
			kind, seen[like] = len(kinds), len(kinds)
			kinds = append(kinds, fwk.NodePluginScores{Name: nodes[index].Node().Name, RawScores: raw})
			kindSpread = append(kindSpread, like.spread)
		}
		kindOf[index] = kind
	}
	if status := c.NormalizeScores(ctx, state, pod, kinds); !status.IsSuccess() {
		return nil, status
	}
	for kind := range kinds {
		if spread != nil {
			kinds[kind].Scores = append(kinds[kind].Scores, fwk.PluginScore{Name: names.PodTopologySpread, Score: kindSpread[kind]})
			kinds[kind].TotalScore += kindSpread[kind]
		}
		// Nodes share this slice, and the scheduler appends extenders' scores.
		kinds[kind].Scores = slices.Clip(kinds[kind].Scores)
	}
	scores := make([]fwk.NodePluginScores, len(nodes))
	for index, node := range nodes {
		scores[index] = kinds[kindOf[index]]
		scores[index].Name = node.Node().Name
	}
	return scores, nil
}

func (c *cycle) rawScores(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, at int, scorersAreLocal bool) ([]fwk.PluginScore, *fwk.Status) {
	node := c.nodes[at]
	if !scorersAreLocal {
		return c.RunRawScorePlugins(ctx, state, pod, node)
	}
	known := &c.answers[at]
	if generation := c.places[at].generation; known.scoredAt != generation {
		scores, status := c.RunRawScorePlugins(ctx, state, pod, node)
		if !status.IsSuccess() {
			return nil, status
		}
		known.scoredAt, known.scores = generation, scores
	}
	return known.scores, nil
}
