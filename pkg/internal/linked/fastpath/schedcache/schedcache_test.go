package schedcache

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// decisions asks a profile about the nodes as a cycle does. It returns a line for each result, and the feasible nodes.
func decisions(t *testing.T, profile framework.Framework, pod *corev1.Pod, nodes []fwk.NodeInfo) (lines []string, feasible []fwk.NodeInfo) {
	ctx, state := t.Context(), framework.NewCycleState()
	if _, status, _ := profile.RunPreFilterPlugins(ctx, state, pod); !status.IsSuccess() {
		return []string{status.String()}, nil
	}
	for _, node := range nodes {
		if status := profile.RunFilterPluginsWithNominatedPods(ctx, state, pod, node); status.IsSuccess() {
			feasible = append(feasible, node)
		} else {
			lines = append(lines, fmt.Sprint(node.Node().Name, " ", status.Plugin(), " ", status.Message()))
		}
	}
	testutil.NoError(t, profile.RunPreScorePlugins(ctx, state, pod, feasible).AsError())
	scores, status := profile.RunScorePlugins(ctx, state, pod, feasible)
	testutil.NoError(t, status.AsError())
	for _, node := range scores {
		byName := slices.SortedFunc(slices.Values(node.Scores), func(a, b fwk.PluginScore) int { return strings.Compare(a.Name, b.Name) })
		lines = append(lines, fmt.Sprint(node.Name, " ", node.TotalScore, byName))
	}
	return lines, feasible
}

func TestResultsEqualUpstreams(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newTestCluster(t, seed, 16)
			upstream := w.engine.Profiles[corev1.DefaultSchedulerName]
			cached := newProfileCache(upstream.ListPlugins(), w.listers)
			placed := 0
			for step := range 600 {
				w.churn()
				testutil.NoError(t, w.engine.Cache.UpdateSnapshot(w.logger, w.snapshot))
				groups := len(templates()) - rareTemplates
				if step > 400 {
					groups += rareTemplates
				}
				pod := w.podOf(pick(w, 0, 2, w.random.IntN(groups), w.random.IntN(groups)))
				nodes, err := w.snapshot.List()
				testutil.NoError(t, err)
				// A large cluster's cycles look at a part of it.
				nodes = slices.DeleteFunc(slices.Clone(nodes), func(fwk.NodeInfo) bool { return w.random.IntN(5) == 0 })

				want, feasible := decisions(t, upstream, pod, nodes)
				got, _ := decisions(t, &cycle{Framework: upstream, profileCache: cached}, pod, nodes)
				if !slices.Equal(got, want) {
					t.Fatalf("step %d, a pod of %s: got\n%s\nwant\n%s", step, pod.Labels["app"], strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
				if len(feasible) > 0 {
					w.place(pod, pick(w, feasible...).Node().Name)
					placed++
				}
			}
			if placed < 300 {
				t.Errorf("only %d pods were placed, so few scores were compared", placed)
			}
		})
	}
}

// counted is a profile that counts the questions which reach upstream's plugins.
type counted struct {
	framework.Framework
	filters, scores atomic.Int64
}

func (c *counted) RunFilterPluginsWithNominatedPods(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	c.filters.Add(1)
	return c.Framework.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
}

func (c *counted) RunRawScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) ([]fwk.PluginScore, *fwk.Status) {
	c.scores.Add(1)
	return c.Framework.RunRawScorePlugins(ctx, state, pod, node)
}

func TestTheSchedulerAsksOnlyAboutChangedNodes(t *testing.T) {
	const nodes = 20
	w := newTestCluster(t, 1, nodes)
	_, err := Accelerate(w.engine, w.profiles, w.listers, utilfeature.DefaultMutableFeatureGate)
	testutil.NoError(t, err)
	for _, want := range []int64{nodes, 1, 1} {
		testutil.NoError(t, w.engine.Cache.UpdateSnapshot(w.logger, w.snapshot))
		pod := w.podOf(0)
		info, err := framework.NewPodInfo(pod)
		testutil.NoError(t, err)
		profile, state := &counted{Framework: w.engine.Profiles[corev1.DefaultSchedulerName]}, framework.NewCycleState()
		result, err := w.engine.SchedulePod(t.Context(), profile, state, &framework.QueuedPodInfo{PodInfo: info})
		testutil.NoError(t, err)
		if result.FeasibleNodes != nodes || profile.filters.Load() != want || profile.scores.Load() != want {
			t.Errorf("%d feasible nodes from %d filter and %d score calls; want %d from %d each",
				result.FeasibleNodes, profile.filters.Load(), profile.scores.Load(), nodes, want)
		}
		if !state.GetSkipScorePlugins().Has("PodTopologySpread") {
			t.Error("upstream's PodTopologySpread counted the pods too")
		}
		w.place(pod, result.SuggestedHost)
	}
}

func TestOtherProfilesAndGatesGetNoCache(t *testing.T) {
	w := newTestCluster(t, 1, 0)
	for name, test := range map[string]struct {
		change func(*config.KubeSchedulerProfile)
		gates  string
		want   int
	}{
		"defaults": {change: func(*config.KubeSchedulerProfile) {}, want: 1},
		"a gate":   {change: func(*config.KubeSchedulerProfile) {}, gates: "AllAlpha=false"},
		"a weight": {change: func(profile *config.KubeSchedulerProfile) { profile.Plugins.MultiPoint.Enabled[4].Weight++ }},
		"an argument": {change: func(profile *config.KubeSchedulerProfile) {
			for _, plugin := range profile.PluginConfig {
				if args, ok := plugin.Args.(*config.PodTopologySpreadArgs); ok {
					args.DefaultingType = config.ListDefaulting
				}
			}
		}},
	} {
		profile, gates := w.profiles[0].DeepCopy(), utilfeature.DefaultMutableFeatureGate.DeepCopy()
		test.change(profile)
		testutil.NoError(t, gates.Set(test.gates))
		served, err := Accelerate(w.engine, []config.KubeSchedulerProfile{*profile}, w.listers, gates)
		if err != nil || len(served) != test.want {
			t.Errorf("%s: served %v, error %v; want %d profiles", name, served, err, test.want)
		}
	}
}

// A new score plugin may not scale by the least and greatest score alone: read it, then list it here.
func TestScorePluginsAreKnown(t *testing.T) {
	plugins := newTestCluster(t, 1, 0).engine.Profiles[corev1.DefaultSchedulerName].ListPlugins()
	want := []string{
		"DynamicResources", "ImageLocality", "InterPodAffinity", "NodeAffinity", "NodeResourcesBalancedAllocation",
		"NodeResourcesFit", "PodTopologySpread", "TaintToleration", "VolumeBinding",
	}
	if got := sets.List(namesOf(plugins.Score)); !slices.Equal(got, want) || len(got) > maxScorers {
		t.Errorf("score plugins: got %v, want %v", got, want)
	}
}
