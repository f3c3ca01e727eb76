package inject

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
)

func chosen(t *testing.T, selection Selection, count int) ([]string, error) {
	t.Helper()
	var objects []metav1.ObjectMeta
	for index := range count {
		objects = append(objects, metav1.ObjectMeta{Name: fmt.Sprint("n", index)})
	}
	selection.Kind = Nodes()
	if err := selection.Validate(); err != nil {
		return nil, err
	}
	objects, err := selection.choose(append(objects, metav1.ObjectMeta{Name: "real"}), func(o metav1.ObjectMeta) bool { return o.Name != "real" })
	var names []string
	for _, object := range objects {
		names = append(names, object.Name)
	}
	return names, err
}

func TestSelection(t *testing.T) {
	for name, test := range map[string]struct {
		selection Selection
		count     int
		refusal   string
	}{
		"names, one twice":    {selection: Selection{Names: []string{"n1", "n2", "n1"}}, count: 2},
		"all that is managed": {selection: Selection{All: true}, count: 10},
		"a share":             {selection: Selection{Percent: 25}, count: 3},
		"never none":          {selection: Selection{Percent: 0.1}, count: 1},
		"nothing said":        {refusal: "say which nodes"},
		"two ways":            {selection: Selection{All: true, Selector: "a"}, refusal: "exclude each other"},
		"too much":            {selection: Selection{Percent: 101}, refusal: "--percent"},
		"bad selector":        {selection: Selection{Selector: "a b"}, refusal: "--selector"},
		"missing":             {selection: Selection{Names: []string{"n1", "x"}}, refusal: `node "x" does not exist`},
		"not managed":         {selection: Selection{Names: []string{"real"}}, refusal: "outside the simulator's selector"},
	} {
		t.Run(name, func(t *testing.T) {
			names, err := chosen(t, test.selection, 10)
			if len(names) != test.count || (err == nil) != (test.refusal == "") || (err != nil && !strings.Contains(err.Error(), test.refusal)) {
				t.Errorf("got %v, %v", names, err)
			}
		})
	}
}

func TestSeedRepeatsAShare(t *testing.T) {
	first, _ := chosen(t, Selection{Percent: 20, Seed: 1}, 50)
	again, _ := chosen(t, Selection{Percent: 20, Seed: 1}, 50)
	other, _ := chosen(t, Selection{Percent: 20, Seed: 2}, 50)
	if !slices.Equal(first, again) || slices.Equal(first, other) {
		t.Errorf("seed 1 gave %v and %v, seed 2 %v", first, again, other)
	}
}

func TestWarnings(t *testing.T) {
	eviction := fault.Eviction{SecondaryRate: 0.01, LargeZone: 50, UnhealthyShare: 0.55}
	zone := func(name string, down, all int) []corev1.Node {
		nodes := make([]corev1.Node, all)
		for index := range nodes {
			nodes[index].Labels = map[string]string{corev1.LabelTopologyZone: name}
			nodes[index].Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			if index < down {
				nodes[index].Annotations = map[string]string{fault.Outage.Annotation(): "true"}
			}
		}
		return nodes
	}
	for name, test := range map[string]struct {
		nodes []corev1.Node
		want  string
	}{
		"every node":           {slices.Concat(zone("a", 2, 2), zone("b", 1, 1)), "every node is down"},
		"most of a small zone": {slices.Concat(zone("a", 3, 4), zone("b", 0, 4)), `3 of the 4 nodes in zone "a" are down, so Kubernetes will evict nothing`},
		"most of a large zone": {zone("a", 40, 51), "taint only 0.01 nodes a second"},
		"a whole zone":         {slices.Concat(zone("a", 4, 4), zone("b", 0, 4)), ""},
		"two of three":         {zone("a", 2, 3), ""},
		"half":                 {zone("a", 5, 10), ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := strings.Join(EvictionWarnings(eviction, test.nodes, time.Now()), "\n")
			if !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
