package volume

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const zone = corev1.LabelTopologyZone

func nodeWith(labels labels.Set) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}
}

func allow(key string, values ...string) []corev1.TopologySelectorTerm {
	return []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: key, Values: values}}}}
}

func TestTopologyFor(t *testing.T) {
	for _, test := range []struct {
		name    string
		node    labels.Set
		allowed []corev1.TopologySelectorTerm
		want    labels.Set
	}{
		{"no zone", labels.Set{"rack": "1"}, nil, labels.Set{}},
		{"zone", labels.Set{zone: "a", "rack": "1"}, nil, labels.Set{zone: "a"}},
		{"second term", labels.Set{zone: "a", "rack": "1"}, append(allow(zone, "b"), allow("rack", "1", "2")...), labels.Set{zone: "a", "rack": "1"}},
		{"outside", labels.Set{zone: "a"}, allow(zone, "b"), nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got, ok := topologyFor(nodeWith(test.node), test.allowed); ok != (test.want != nil) || !maps.Equal(got, test.want) {
				t.Errorf("got %v, %t; want %v", got, ok, test.want)
			}
		})
	}
}

func TestChooseTopology(t *testing.T) {
	nodes := []*corev1.Node{nodeWith(labels.Set{zone: "a"}), nodeWith(labels.Set{zone: "b"}), nodeWith(labels.Set{zone: "c"})}
	for _, test := range []struct {
		name          string
		allowed, want []string
	}{
		{"spread over the zones that have nodes", []string{"x", "b", "c"}, []string{"b", "c"}},
		{"no nodes yet", []string{"x", "y"}, []string{"x"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			used := map[string]bool{}
			for i := range 10 {
				used[chooseTopology(nodes, allow(zone, test.allowed...), "data-"+strconv.Itoa(i))[zone]] = true
			}
			if got := slices.Sorted(maps.Keys(used)); !slices.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}
