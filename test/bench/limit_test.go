package main

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestNodeRecordRemembersEveryUnreadyNode(t *testing.T) {
	node := func(status corev1.ConditionStatus, since int64) *corev1.Node {
		return &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: status, LastTransitionTime: metav1.Unix(since, 0)},
		}}}
	}
	ready := node(corev1.ConditionTrue, 1)
	for name, tc := range map[string]struct {
		seen []*corev1.Node
		want int
	}{
		"Ready throughout":        {[]*corev1.Node{ready, ready}, 0},
		"Unknown within a second": {[]*corev1.Node{ready, node(corev1.ConditionUnknown, 1), ready}, 1},
		"a lapse between watches": {[]*corev1.Node{ready, node(corev1.ConditionTrue, 9)}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			record := nodeRecord{readySince: map[string]time.Time{}, wasUnready: sets.New[string]()}
			for _, node := range tc.seen {
				record.see(node)
			}
			if got := record.wasUnready.Len(); got != tc.want {
				t.Errorf("%d nodes were unready, want %d", got, tc.want)
			}
		})
	}
}
