package schedcache

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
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
			lines = append(lines, fmt.Sprint(node.Node().Name, " ", status.Code(), " ", status.Plugin(), " ", status.Message()))
			lines = append(lines, withoutVictims(t, profile, state.Clone(), pod, node.Snapshot())...)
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

// withoutVictims takes a node's pods away one by one, as preemption does, and returns a line for the result after each.
func withoutVictims(t *testing.T, profile framework.Framework, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) (lines []string) {
	for _, victim := range slices.Clone(node.GetPods()) {
		testutil.NoError(t, node.RemovePod(klog.Background(), victim.GetPod()))
		testutil.NoError(t, profile.RunPreFilterExtensionRemovePod(t.Context(), state, pod, victim, node).AsError())
		lines = append(lines, fmt.Sprint("  without ", victim.GetPod().Name, ": ", profile.RunFilterPlugins(t.Context(), state, pod, node).Message()))
	}
	return lines
}

func TestResultsEqualUpstreams(t *testing.T) {
	var answers strings.Builder
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newTestCluster(t, seed, 16)
			upstream := w.engine.Profiles[corev1.DefaultSchedulerName]
			cached := newProfileCache(upstream, w.listers, utilfeature.DefaultFeatureGate)
			placed := 0
			for step := range 600 {
				w.churn()
				testutil.NoError(t, w.engine.Cache.UpdateSnapshot(w.logger, w.snapshot))
				groups := len(templates())
				w.affinities = step > 200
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
				if step%10 == 0 {
					answers.WriteString(strings.Join(want, "\n"))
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
	for _, plugin := range []string{names.VolumeBinding, names.DynamicResources} {
		if !t.Failed() && !strings.Contains(answers.String(), "Unresolvable "+plugin) {
			t.Errorf("%s refused no node, so no claim was compared", plugin)
		}
	}
}

// countedFit counts the questions which reach NodeResourcesFit.
type countedFit struct {
	*noderesources.Fit
	filters, scores int
}

func (c *countedFit) Filter(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	c.filters++
	return c.Fit.Filter(ctx, state, pod, node)
}

func (c *countedFit) Score(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	c.scores++
	return c.Fit.Score(ctx, state, pod, node)
}

func countFit(profile framework.Framework) *countedFit {
	fit := &countedFit{Fit: (*private.Field[map[string]fwk.Plugin](profile, "pluginsMap"))[names.NodeResourcesFit].(*noderesources.Fit)}
	filters, scorers := *private.Field[[]fwk.FilterPlugin](profile, "filterPlugins"), *private.Field[[]fwk.ScorePlugin](profile, "scorePlugins")
	filters[slices.IndexFunc(filters, func(p fwk.FilterPlugin) bool { return p.Name() == fit.Name() })] = fit
	scorers[slices.IndexFunc(scorers, func(p fwk.ScorePlugin) bool { return p.Name() == fit.Name() })] = fit
	return fit
}

func TestTheSchedulerAsksOnlyAboutChangedNodes(t *testing.T) {
	const nodes = 20
	w := newTestCluster(t, 1, 0)
	for i := range nodes {
		w.engine.Cache.AddNode(w.logger, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node", i), Labels: map[string]string{corev1.LabelHostname: fmt.Sprint(i)}},
			Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{"pods": resource.MustParse("9"), "example.test/gpu": resource.MustParse("9")}},
		})
	}
	profile := w.engine.Profiles[corev1.DefaultSchedulerName]
	fit := countFit(profile)
	_, err := Accelerate(w.engine, w.profiles, w.listers, utilfeature.DefaultMutableFeatureGate)
	testutil.NoError(t, err)
	for step, want := range []int{nodes, 1, 1} {
		testutil.NoError(t, w.engine.Cache.UpdateSnapshot(w.logger, w.snapshot))
		name := fmt.Sprint("pod", step)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: corev1.PodSpec{
			Containers:                []corev1.Container{{Name: name, Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"example.test/gpu": resource.MustParse("1")}}}},
			TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule}},
		}}
		info, err := framework.NewPodInfo(pod)
		testutil.NoError(t, err)
		fit.filters, fit.scores = 0, 0
		result, err := w.engine.SchedulePod(t.Context(), profile, framework.NewCycleState(), &framework.QueuedPodInfo{PodInfo: info})
		testutil.NoError(t, err)
		if result.FeasibleNodes != nodes || fit.filters != want || fit.scores != want {
			t.Errorf("%d feasible nodes from %d filter and %d score calls; want %d from %d each", result.FeasibleNodes, fit.filters, fit.scores, nodes, want)
		}
		w.place(pod, result.SuggestedHost)
	}
}

func TestUpstreamSkipsTheDefaultSpreading(t *testing.T) {
	w := newTestCluster(t, 1, 20)
	_, err := Accelerate(w.engine, w.profiles, w.listers, utilfeature.DefaultMutableFeatureGate)
	testutil.NoError(t, err)
	testutil.NoError(t, w.engine.Cache.UpdateSnapshot(w.logger, w.snapshot))
	pod, state := w.podOf(0), framework.NewCycleState()
	pod.Spec.TopologySpreadConstraints = nil
	info := testutil.Must(framework.NewPodInfo(pod))(t)
	testutil.Must(w.engine.SchedulePod(t.Context(), w.engine.Profiles[corev1.DefaultSchedulerName], state, &framework.QueuedPodInfo{PodInfo: info}))(t)
	if !state.GetSkipScorePlugins().Has(names.PodTopologySpread) {
		t.Error("upstream's PodTopologySpread counted the pods too")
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
	var got []string
	for _, plugin := range plugins.Score.Enabled {
		got = append(got, plugin.Name)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("score plugins: got %v, want %v", got, want)
	}
	if other := len(slices.DeleteFunc(got, isLocalScorer)); max(other, len(want)-other) > maxScorers {
		t.Errorf("%d score plugins are local and %d are not, but maxScorers is %d", len(want)-other, other, maxScorers)
	}
}
