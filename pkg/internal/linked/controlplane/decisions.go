package controlplane

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain"
)

// RecordDecisions has the embedded scheduler report each attempt. Call it before Run.
func (h *Host) RecordDecisions(record func(explain.Decision)) { h.recordDecision = record }

// observe watches a scheduler's cycles, and changes nothing in them. Upstream
// logs no filter's answer for a node, at any verbosity.
func observe(engine *scheduler.Scheduler, record func(explain.Decision)) {
	var current atomic.Pointer[observedCycle] // Cycles run one at a time.
	// The profiles share the slice for preemption, whose trials are no refusals.
	engine.Extenders = slices.Clone(engine.Extenders)
	for index, extender := range engine.Extenders {
		engine.Extenders[index] = observedExtender{Extender: extender, cycle: &current}
	}
	schedule := engine.SchedulePod
	engine.SchedulePod = func(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *framework.QueuedPodInfo) (scheduler.ScheduleResult, error) {
		cycle := newObservedCycle(profile)
		current.Store(cycle)
		result, err := schedule(ctx, cycle, state, pod)
		record(explain.Decision{
			Pod: pod.Pod.Namespace + "/" + pod.Pod.Name, UID: pod.Pod.UID, Time: time.Now(),
			Node: result.SuggestedHost, Examined: cmp.Or(result.EvaluatedNodes, len(cycle.causes)), Feasible: result.FeasibleNodes,
			HasRefusals: true, Refusals: cycle.refusals(), Scores: cycle.nodeScores(),
		})
		return result, err
	}
}

// observedCycle is a profile that notes its plugins' answers for one pod.
type observedCycle struct {
	framework.Framework
	// wholesale is what PreFilter plugins refused.
	wholesale []explain.Refusal
	// scores is the scheduler's own slice, to which it goes on to add the extenders' scores.
	scores []fwk.NodePluginScores

	mu     sync.Mutex
	causes map[string]explain.Cause
}

func newObservedCycle(profile framework.Framework) *observedCycle {
	return &observedCycle{Framework: profile, causes: map[string]explain.Cause{}}
}

func (c *observedCycle) RunPreFilterPlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string]) {
	result, status, narrowing := c.Framework.RunPreFilterPlugins(ctx, state, pod)
	nodes, _ := c.SnapshotSharedLister().NodeInfos().List() // The call above fails if this does.
	refusal := explain.Refusal{Plugin: strings.Join(sets.List(narrowing), ", ")}
	switch {
	case status.IsRejected():
		refusal = explain.Refusal{Plugin: cmp.Or(status.Plugin(), refusal.Plugin), Reason: status.Message(), Count: len(nodes)}
	case status.IsSuccess() && !result.AllNodes():
		refusal.Reason = "node(s) are not among those that the pod is limited to"
		for _, node := range nodes {
			if !result.NodeNames.Has(node.Node().Name) {
				refusal.Count++
			}
		}
	}
	if refusal.Count > 0 {
		c.wholesale = append(c.wholesale, refusal)
	}
	return result, status, narrowing
}

func (c *observedCycle) RunFilterPluginsWithNominatedPods(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	status := c.Framework.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
	if status.IsRejected() {
		c.refuse(node.Node().Name, status.Plugin(), status.Message())
	}
	return status
}

func (c *observedCycle) RunScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, *fwk.Status) {
	scores, status := c.Framework.RunScorePlugins(ctx, state, pod, nodes)
	c.scores = scores
	return scores, status
}

func (c *observedCycle) refuse(node, plugin, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.causes[node] = explain.Cause{Plugin: plugin, Reason: reason}
}

func (c *observedCycle) refusals() []explain.Refusal {
	return append(explain.Group(c.causes), c.wholesale...)
}

func (c *observedCycle) nodeScores() []explain.NodeScore {
	scores := make([]explain.NodeScore, len(c.scores))
	for index, node := range c.scores {
		scores[index] = explain.NodeScore{Node: node.Name, Total: node.TotalScore, Plugins: map[string]int64{}}
		for _, plugin := range node.Scores {
			scores[index].Plugins[plugin.Name] = plugin.Score
		}
	}
	return scores
}

type observedExtender struct {
	fwk.Extender
	cycle *atomic.Pointer[observedCycle]
}

func (e observedExtender) Filter(pod *corev1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodeInfo, extenderv1.FailedNodesMap, extenderv1.FailedNodesMap, error) {
	passed, failed, unresolvable, err := e.Extender.Filter(pod, nodes)
	if err != nil {
		return passed, failed, unresolvable, err
	}
	kept := sets.New[string]()
	for _, node := range passed {
		kept.Insert(node.Node().Name)
	}
	for _, node := range nodes {
		if name := node.Node().Name; !kept.Has(name) {
			e.cycle.Load().refuse(name, e.Name(), cmp.Or(unresolvable[name], failed[name], "the extender gave no reason"))
		}
	}
	return passed, failed, unresolvable, nil
}
