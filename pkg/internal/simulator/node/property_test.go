package node

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func pick(random *rand.Rand, options ...string) string { return options[random.IntN(len(options))] }

// randomRule makes rules that conflict, match on each other's labels and are sometimes invalid.
func randomRule(random *rand.Rand) string {
	name, key, value := pick(random, "a", "b", "c"), pick(random, "p", "q"), pick(random, "1", "2")
	if random.IntN(4) == 0 {
		return "unrule " + name
	}
	parts := []string{fmt.Sprintf("selector: {matchExpressions: [{key: %s, operator: %s}]}", pick(random, "p", "q", "row"), pick(random, "Exists", "DoesNotExist"))}
	for _, part := range []string{
		fmt.Sprintf("labels: {%s: %s}", key, pick(random, "v1", "v2", "v1", "v2", "in valid")),
		fmt.Sprintf("annotations: {%s: v%s}", key, value),
		fmt.Sprintf("taints: [{key: %s, value: v%s, effect: NoSchedule}]", key, value),
		fmt.Sprintf("capacity: {%s: %s}", pick(random, "cpu", "x.io/gpu"), value),
		fmt.Sprintf(`conditions: [{type: %s, status: "True", reason: R%s}]`, pick(random, "Oops", "DiskPressure"), value),
	} {
		if random.IntN(3) > 0 {
			parts = append(parts, part)
		}
	}
	return fmt.Sprintf("rule %s {%s}", name, strings.Join(parts, ", "))
}

// edit makes one edit both to the simulated node and to a clone that no simulator
// touches. It removes no applied field, as a fresh pass cannot know of that.
func edit(random *rand.Rand, w, clone *harness) string {
	key, applied := pick(random, "p", "q", "row"), readRecord(w.node).Applied
	var line string
	switch random.IntN(6) {
	case 0:
		line = fmt.Sprintf("metadata: {labels: {%s: own}}", key)
	case 1:
		if _, isApplied := applied.Labels[key]; isApplied {
			return "nothing"
		}
		line = fmt.Sprintf("metadata: {labels: {%s: null}}", key)
	case 2:
		line = fmt.Sprintf("metadata: {annotations: {%s: own}}", key)
	case 3:
		line = fmt.Sprintf("status: {capacity: {%[1]s: %[2]d}, allocatable: {%[1]s: %[2]d}}", pick(random, "cpu", "x.io/gpu"), 3+random.IntN(9))
	case 4:
		line = faulted(pick(random, "outage", "not-ready", "disk-pressure"), pick(random, `"true"`, "null", "null"))
	case 5:
		for _, node := range []*corev1.Node{w.node, clone.node} {
			taints := []corev1.Taint{{Key: key, Value: "own", Effect: corev1.TaintEffectNoSchedule}}
			for _, taint := range node.Spec.Taints {
				if taint.Key != key {
					taints = append(taints, taint)
				}
			}
			node.Spec.Taints = taints
		}
		return "taint " + key
	}
	w.do(line)
	clone.do(line)
	return line
}

// Every write comes from a simulator that has just started, and any number of
// changes may fall between two writes, even between those of spec and status.
func TestAnyHistoryEndsAsAFreshPass(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, clone := newHarness(t, `{}`), newHarness(t, `{}`)
		var history []string
		for range 5 + random.IntN(40) {
			switch random.IntN(7) {
			case 0, 1:
				history = append(history, randomRule(random))
				w.do(history[len(history)-1])
			case 2:
				history = append(history, edit(random, w, clone))
			default:
				history = append(history, fmt.Sprint("write ", w.write()))
			}
		}
		clone.rules = w.rules
		for _, harness := range []*harness{w, clone} {
			harness.do(faulted("outage", "null"))
			harness.converge()
		}
		if !maps.Equal(facts(w.node), facts(clone.node)) {
			t.Fatalf("seed %d:\n%s\ngot  %s\nwant %s", seed, strings.Join(history, "\n"), w.differences(), clone.differences())
		}
	}
}
