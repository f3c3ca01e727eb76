package fleet

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

func TestWhatReplacesANode(t *testing.T) {
	const before = "replicas: 2, zones: [a, b], labels: {a: x}, price: 1"
	for after, want := range map[string]bool{
		before: false,
		"replicas: 9, zones: [a, b], labels: {a: x}, price: 2, drainTimeout: 1s": false,
		"zones: [a, c], labels: {a: x}":                                          false,
		"zones: [c, b], labels: {a: x}":                                          true,
		"zones: [a, b], labels: {a: z}":                                          true,
		"zones: [a, b]":                                                          true,
		before + ", capacity: {cpu: 4}":                                          true,
		before + ", kubeletVersion: v1.35.0":                                     true,
		before + ", annotations: {a: x}":                                         true,
		before + ", taints: [{key: t, effect: NoSchedule}]":                      true,
		before + ", devices: [{driver: gpu.test, count: 1}]":                     true,
	} {
		t.Run(after, func(t *testing.T) {
			node := cordoned(mustParse(t, before).newNode(0), time.Now())
			node.Labels["a"], node.Labels["mine"] = "edited", "too"
			if got := mustParse(t, "rollingUpdate: {}, "+after).needsReplacement(node, 0); got != want {
				t.Errorf("got %t, want %t", got, want)
			}
			if mustParse(t, after).needsReplacement(node, 0) {
				t.Error("it is replaced with no rollingUpdate")
			}
		})
	}
}

func TestRollingLimits(t *testing.T) {
	for spec, want := range map[string]rollingLimits{
		"":                                   {1, 0},
		"maxUnavailable: 2":                  {1, 2},
		"maxSurge: 25%, maxUnavailable: 25%": {3, 2},
		"maxSurge: 0, maxUnavailable: '1%'":  {0, 1},
		"maxSurge: 100%, maxUnavailable: 0%": {10, 0},
	} {
		if got := *mustParse(t, "replicas: 10, rollingUpdate: {"+spec+"}").rolling; got != want {
			t.Errorf("%s gives %+v, want %+v", spec, got, want)
		}
	}
}

// Nodes take their steps in a random order, and act on a rollout that may be several steps old.
func TestRolloutKeepsItsLimits(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		replicas, surge, unavailable := 1+random.IntN(6), random.IntN(4), random.IntN(3)
		if surge == 0 {
			unavailable++
		}
		spec := fmt.Sprintf("replicas: %d, rollingUpdate: {maxSurge: %d, maxUnavailable: %d}", replicas, surge, unavailable)
		p, old := plan{revision: revision{uid: "now"}, template: mustParse(t, spec+", labels: {a: new}")}, mustParse(t, spec)
		nodes, created := map[int]*corev1.Node{}, map[int]int{}
		ready := []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		for index := range replicas {
			nodes[index] = old.newNode(index)
			nodes[index].UID, nodes[index].Status.Conditions = types.UID(fmt.Sprint("old-", index)), ready
		}
		fleet := &v1alpha1.NodeFleet{}
		var current rollout
		for step := 0; ; step++ {
			if all := slices.Collect(maps.Values(nodes)); step == 0 || random.IntN(4) == 0 {
				current = p.nextRollout(all)
				fleet.Status = wantedStatus(fleet, &p, current, all, waits{})
				if fleet.Status.Conditions[1].Reason != v1alpha1.ReasonRollingUpdate || step > 2000 {
					break
				}
			}
			index := random.IntN(replicas + surge + 1)
			switch node := nodes[index]; p.actionFor(node, index, current) {
			case create:
				nodes[index] = p.template.newNode(index)
				nodes[index].UID = types.UID(fmt.Sprint(step))
				created[index]++
			case update:
				node.Status.Conditions = ready
			case retire:
				if nodes[index] = cordoned(node, time.Now()); node.Spec.Unschedulable {
					delete(nodes, index)
				}
			}
			available := 0
			for _, node := range nodes {
				if isReady(node) && !node.Spec.Unschedulable {
					available++
				}
			}
			if len(nodes) > replicas+surge || available < replicas-unavailable || created[index] > 1 {
				t.Fatalf("seed %d, %s: %d of %d nodes are available, and these were created: %v", seed, spec, available, len(nodes), created)
			}
		}
		for index, node := range nodes {
			if index < replicas && (node.Labels["a"] != "new" || created[index] != 1) {
				t.Errorf("seed %d, %s: node %d was not replaced", seed, spec, index)
			}
		}
		if reason := fleet.Status.Conditions[1].Reason; reason != "NodesReady" && reason != v1alpha1.ReasonDraining {
			t.Errorf("seed %d, %s: the status is %+v", seed, spec, fleet.Status)
		}
	}
}

func TestCordonIsUndone(t *testing.T) {
	for _, byUser := range []bool{false, true} {
		node, start := mustParse(t, "").newNode(0), time.Unix(100, 5)
		node.Spec.Unschedulable = byUser
		original, draining := node.DeepCopy(), cordoned(node, start)
		if !draining.Spec.Unschedulable || !recordOf(draining).DrainingSince.Equal(start) || cordoned(draining, time.Now()) != draining {
			t.Errorf("the drain began as %+v", draining)
		}
		if diff := cmp.Diff(original, uncordoned(draining)) + cmp.Diff(original, node); diff != "" {
			t.Errorf("cordoned by the user %t:\n%s", byUser, diff)
		}
	}
}

func TestPrice(t *testing.T) {
	for price, want := range map[string]string{"0.096": "0.096", "'1.50'": "1.5", "0": "0", "100": "100", "0.0000001": "0.0000001", "2k": "2000"} {
		if got := mustParse(t, "price: "+price).newNode(0).Annotations[v1alpha1.PriceAnnotation]; got != want {
			t.Errorf("%s gives %q, want %q", price, got, want)
		}
	}
}

// A different record would have every stored node written again, or replaced.
func TestRecordOfEarlierReleases(t *testing.T) {
	const stored = `{"labels":{"a":"x","kwokctl.dev/fleet":"web"},"capacity":{"cpu":"4"},"allocatable":{"cpu":"4"},"kubeletVersion":"v1.35.0"}`
	if got := mustParse(t, "labels: {a: x}, capacity: {cpu: 4}, kubeletVersion: v1.35.0").newNode(0).Annotations[recordAnnotation]; got != stored {
		t.Errorf("got %s", got)
	}
}
