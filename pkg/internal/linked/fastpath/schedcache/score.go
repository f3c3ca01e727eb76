package schedcache

import (
	"context"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// maxScorers bounds the default score plugins, with room to spare.
const maxScorers = 12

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

// RunScorePlugins has upstream normalize one node of each group with equal raw scores. The default
// plugins scale a score by the minimum and maximum alone, so the other nodes change nothing.
func (c *cycle) RunScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, *fwk.Status) {
	if len(pod.Spec.TopologySpreadConstraints) > 0 || len(nodes) == 0 {
		return c.Framework.RunScorePlugins(ctx, state, pod, nodes)
	}
	candidates := make([]int, len(nodes))
	for index, node := range nodes {
		candidates[index] = c.index[node]
	}
	spread := c.spreadScores(pod, candidates)
	scorersAreLocal := c.results != nil && state.GetSkipScorePlugins().IsSuperset(c.nonLocalScorers)

	type scoreKey struct {
		raw    unique.Handle[rawValues]
		spread int64
	}
	var groups []fwk.NodePluginScores
	var groupSpread []int64
	groupOf, seen := make([]int, len(nodes)), map[scoreKey]int{}
	for index, at := range candidates {
		raw, status := c.rawScores(ctx, state, pod, at, scorersAreLocal)
		if !status.IsSuccess() {
			return nil, status
		}
		key := scoreKey{raw: raw.values}
		if spread != nil {
			key.spread = spread[index]
		}
		group, ok := seen[key]
		if !ok {
			group, seen[key] = len(groups), len(groups)
			groups = append(groups, fwk.NodePluginScores{Name: nodes[index].Node().Name, RawScores: raw.scores})
			groupSpread = append(groupSpread, key.spread)
		}
		groupOf[index] = group
	}
	if status := c.NormalizeScores(ctx, state, pod, groups); !status.IsSuccess() {
		return nil, status
	}
	for group := range groups {
		if spread != nil {
			groups[group].Scores = append(groups[group].Scores, fwk.PluginScore{Name: names.PodTopologySpread, Score: groupSpread[group]})
			groups[group].TotalScore += groupSpread[group]
		}
		// Nodes share this slice, and the scheduler appends extenders' scores.
		groups[group].Scores = slices.Clip(groups[group].Scores)
	}
	scores := make([]fwk.NodePluginScores, len(nodes))
	for index, node := range nodes {
		scores[index] = groups[groupOf[index]]
		scores[index].Name = node.Node().Name
	}
	return scores, nil
}

type rawValues [maxScorers]int64

// rawScores are a node's scores before they are normalized. Equal ones have the same values.
type rawScores struct {
	scores []fwk.PluginScore
	values unique.Handle[rawValues]
}

func (c *cycle) rawScores(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, at int, scorersAreLocal bool) (rawScores, *fwk.Status) {
	generation := c.topology[at].generation
	if scorersAreLocal && c.results[at].scoredAt == generation {
		return c.results[at].raw, nil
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
		c.results[at].scoredAt, c.results[at].raw = generation, raw
	}
	return raw, nil
}
