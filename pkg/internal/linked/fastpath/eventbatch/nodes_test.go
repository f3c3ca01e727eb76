package eventbatch

import (
	"slices"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

func TestOnlyNodesAreHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := dispatcher{newBatcher(maxDelay), Policy{MaxDelay: maxDelay, IgnoresNodeHealth: true, OnlyNodes: true}}
		var nodes, nodesBeforePod int
		for range 2 * unbatchedRate {
			events.dispatch(nil, &corev1.Node{}, func() { nodes++ })
		}
		atOnce := nodes
		events.dispatch(nil, &corev1.Pod{}, func() { nodesBeforePod = nodes })
		if atOnce != unbatchedRate || nodesBeforePod != 2*unbatchedRate {
			t.Errorf("%d events of nodes passed at once, and %d before a pod's; want %d and all", atOnce, nodesBeforePod, unbatchedRate)
		}
	})
}

func TestNodeHealthIsNeverHeld(t *testing.T) {
	ready := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "n"},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	edited := func(edit func(*corev1.Node)) *corev1.Node {
		node := ready.DeepCopy()
		edit(node)
		return node
	}
	tainted := edited(func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectNoExecute}} })
	for name, test := range map[string]struct {
		before, after any
		atOnce        bool
	}{
		"not ready":       {ready, edited(func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionFalse }), true},
		"first report":    {edited(func(n *corev1.Node) { n.Status.Conditions = nil }), ready, true},
		"created ready":   {nil, ready, true},
		"tainted":         {ready, tainted, true},
		"untainted":       {tainted, ready, true},
		"cordoned":        {ready, edited(func(n *corev1.Node) { n.Spec.Unschedulable = true }), true},
		"deleted":         {ready, nil, true},
		"deletion missed": {cache.DeletedFinalStateUnknown{Obj: ready}, nil, true},
		"heartbeat":       {ready, edited(func(n *corev1.Node) { n.Status.Conditions[0].LastHeartbeatTime = metav1.Now() }), false},
		"labelled":        {ready, edited(func(n *corev1.Node) { n.Labels = map[string]string{"a": "b"} }), false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				events := dispatcher{newBatcher(maxDelay), Policy{MaxDelay: maxDelay}}
				for range 2 * unbatchedRate {
					events.dispatch(nil, &corev1.Pod{}, func() {})
				}
				var got []string
				note := func(event string) func() { return func() { got = append(got, event) } }
				events.dispatch(nil, &corev1.Pod{}, note("pod"))
				events.dispatch(ready, ready, note("earlier"))
				events.dispatch(test.before, test.after, note("change"))
				early, all := []string(nil), []string{"pod", "earlier", "change"}
				if test.atOnce {
					early, all = []string{"earlier", "change"}, []string{"earlier", "change", "pod"}
				}
				if !slices.Equal(got, early) {
					t.Errorf("at once: got %v, want %v", got, early)
				}
				if events.batch.flush(); !slices.Equal(got, all) {
					t.Errorf("in all: got %v, want %v", got, all)
				}
			})
		})
	}
}
