package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestChains(t *testing.T) {
	all := []scenario{{name: "a"}, {name: "b", after: "a"}, {name: "look", after: "b", readOnly: true}, {name: "c", after: "b"}, {name: "d", after: "b"}}
	for _, tc := range []struct {
		name, selected string
		want           []string
	}{
		{"the root alone", "a", []string{"a"}},
		{"earlier steps are added", "c", []string{"a b c"}},
		{"a line shares one cluster, in any order", "c a b", []string{"a b c"}},
		{"a look shares a sibling's cluster", "c look", []string{"a b look c"}},
		{"siblings get a cluster each", "a c d", []string{"a b c", "a b d"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			result, err := chains(all, strings.Fields(tc.selected))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, chain := range result {
				got = append(got, strings.Join(scenarioNames(chain), " "))
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSubjectsTakeTurnsToGoFirst(t *testing.T) {
	subjects := []subject{{name: "a"}, {name: "b"}}
	got := ""
	for round := range 3 {
		for _, sub := range rotated(subjects, round) {
			got += sub.name
		}
	}
	if want := "abbaab"; got != want {
		t.Errorf("order = %s, want %s", got, want)
	}
}

func TestWorkloadSharesOutEveryPod(t *testing.T) {
	w := workload{deployments: 3, pods: 11}
	var got []int32
	for i := range w.deployments {
		got = append(got, *w.deployment(i).Spec.Replicas)
	}
	if diff := cmp.Diff([]int32{4, 4, 3}, got); diff != "" {
		t.Error(diff)
	}
}
