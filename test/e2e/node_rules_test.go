//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

// traits shows the fields that the rules of these tests can set.
func traits(node *corev1.Node) string {
	var parts []string
	for _, key := range []string{"p", "q"} {
		if value, set := node.Labels[key]; set {
			parts = append(parts, key+"="+value)
		}
		if value, set := node.Annotations[key]; set {
			parts = append(parts, "@"+key+"="+value)
		}
	}
	for _, taint := range node.Spec.Taints {
		parts = append(parts, taint.ToString())
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, "x.io/tpu"} {
		if amount, set := node.Status.Allocatable[name]; set {
			parts = append(parts, fmt.Sprint(name, "=", &amount))
		}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			parts = append(parts, string(condition.Type))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

func TestNodeRules(t *testing.T) {
	t.Parallel()
	s := newNodeCluster(t)
	const (
		plain = "Ready cpu=32"
		tpus  = `{selector: {matchLabels: {row: seven}}, labels: {p: tpu}, annotations: {p: tpu}, taints: [{key: p, effect: NoSchedule}],
			capacity: {cpu: 4, x.io/tpu: 4}, conditions: [{type: Cooled, status: "True"}]}`
		applied = "@p=tpu Cooled Ready cpu=4 p:NoSchedule p=tpu x.io/tpu=4"
	)
	awaitTraits := func(s nodeCluster, name, want string) {
		s.Helper()
		s.awaitNode(name, "have "+want, func(node *corev1.Node) bool { return traits(node) == want })
	}
	s.addNode("a", corev1.Node{})

	s.subtest("a rule applies to a node only while its selector matches", func(s nodeCluster) {
		s.addPendingPod("tpu", "a", `{tolerations: [{key: p, operator: Exists}], containers: [{name: app, image: app, resources: {limits: {x.io/tpu: 4}}}]}`)
		s.putRule("tpus", tpus)
		s.patchNode("a", `metadata: {labels: {row: seven}}`, "")
		s.awaitPod("tpu", "be Ready", podReady)
		awaitTraits(s, "a", applied)
		s.await("the rule to count it", func() bool { return s.awaitRule("tpus", "Ready", "Applied").Status.MatchedNodes == 1 })
		s.patchNode("a", `metadata: {labels: {row: eight}}`, "")
		awaitTraits(s, "a", plain)
		s.await("the rule to count none", func() bool { return s.awaitRule("tpus", "Ready", "Applied").Status.MatchedNodes == 0 })
	})

	s.subtest("conflicts and invalid rules get a condition, and affect no other rule", func(s nodeCluster) {
		s.putRule("bad", `{labels: {q: bad}, taints: [{key: q, effect: Never}]}`)
		s.putRule("weak", `labels: {p: weak}`)
		s.patchNode("a", `metadata: {labels: {row: seven}}`, "")
		s.awaitRule("bad", "Accepted", "Invalid")
		s.awaitRule("weak", "Conflicted", "Overruled")
		awaitTraits(s, "a", applied)
		s.putRule("weak", `labels: {p: tpu}`)
		s.awaitRule("weak", "Conflicted", "NoConflict")
		s.patchNode("a", `metadata: {labels: {p: own}}`, "")
		s.awaitRule("tpus", "Conflicted", "Overruled")
		s.patchNode("a", `metadata: {labels: {p: tpu}}`, "")
		s.awaitRule("tpus", "Conflicted", "NoConflict")
	})

	s.subtest("a start cleans up after the last rule, on clones too", func(s nodeCluster) {
		clone := s.node("a")
		clone.ResourceVersion, clone.UID = "", ""
		s.stop()
		s.addNode("clone", *clone)
		s.patchNode("a", `metadata: {annotations: {p: mine}}`, "")
		for _, name := range []string{"bad", "weak", "tpus"} {
			s.dropRule(name)
		}
		s.start()
		s.equal("on return", traits(s.node("a")), "@p=mine "+plain)
		awaitTraits(s, "clone", plain)
	})

	s.subtest("after any sequence of edits, a node equals a new one", func(s nodeCluster) {
		const nodes = 5
		random := rand.New(rand.NewPCG(1, 0))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		var own [nodes]corev1.Node
		for i := range own {
			own[i].Labels = map[string]string{}
			s.addNode(fmt.Sprint("old-", i), own[i])
		}
		for round := range 3 {
			for step := range 40 {
				i, name := random.IntN(nodes), pick("a", "b", "c")
				switch kind := random.IntN(10); {
				case step == 15:
					s.stop()
				case step == 25:
					s.start()
				case kind < 4:
					s.putRule(name, fmt.Sprintf(`{selector: {matchExpressions: [{key: %s, operator: %s}]}, labels: {%[3]s: %[4]s}, annotations: {%[3]s: %[4]s},
						taints: [{key: %[3]s, value: %[4]s, effect: NoSchedule}], capacity: {%[5]s: %[6]d}, conditions: [{type: %[4]s, status: "True"}]}`,
						pick("row", "row", "p"), pick("Exists", "DoesNotExist"), pick("p", "q"), pick("v1", "v2"), pick("cpu", "x.io/tpu"), 1+random.IntN(3)))
				case kind < 5:
					s.dropRule(name)
				case kind < 7:
					delete(own[i].Labels, "row")
					s.patchNode(fmt.Sprint("old-", i), `metadata: {labels: {row: null}}`, "")
				default:
					key := pick("row", "row", "row", "p")
					own[i].Labels[key] = "own"
					s.patchNode(fmt.Sprint("old-", i), `metadata: {labels: {`+key+`: own}}`, "")
				}
			}
			for i := range own {
				s.addNode(fmt.Sprint("fresh-", round, "-", i), own[i])
			}
			var diff string
			if !poll(func() bool {
				diff = ""
				for i := range own {
					diff += cmp.Diff(traits(s.node(fmt.Sprint("fresh-", round, "-", i))), traits(s.node(fmt.Sprint("old-", i))))
				}
				return diff == ""
			}) {
				s.Fatalf("round %d (-fresh +old):\n%s", round, diff)
			}
		}
	})
}
