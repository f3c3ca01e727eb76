package schedcache

import (
	"context"
	"slices"
	"unique"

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
		raw    unique.Handle[rawValues]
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
		like := likeness{raw: raw.values}
		if spread != nil {
			like.spread = spread[index]
		}
		kind, ok := seen[like]
		if !ok {
			kind, seen[like] = len(kinds), len(kinds)
			kinds = append(kinds, fwk.NodePluginScores{Name: nodes[index].Node().Name, RawScores: raw.scores})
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

type rawValues [mostScorers]int64

// rawScores are a node's scores before they are normalized. Equal ones have the same values.
type rawScores struct {
	scores []fwk.PluginScore
	values unique.Handle[rawValues]
}

func (c *cycle) rawScores(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, at int, scorersAreLocal bool) (rawScores, *fwk.Status) {
	generation := c.places[at].generation
	if scorersAreLocal && c.answers[at].scoredAt == generation {
		return c.answers[at].raw, nil
	}
	scores, status := c.RunRawScorePlugins(ctx, state, pod, c.nodes[at])
	if !status.IsSuccess() {
		return rawScores{}, status
	}
	var values rawValues
	for plugin, score := range scores {
		values[plugin] = score.Score
	}
	raw := rawScores{scores, unique.Make(values)}
	if scorersAreLocal {
		c.answers[at].scoredAt, c.answers[at].raw = generation, raw
	}
	return raw, nil
}
