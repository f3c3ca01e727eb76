package node

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// harness is one stored node, the rules and the time.
type harness struct {
	t            *testing.T
	node         *corev1.Node
	rules        rule.Set
	statusWriter statusWriter
	now          time.Time
	last         step
	writes       int
}

func newHarness(t *testing.T, manifest string) *harness {
	w := &harness{t: t, node: parse(t, manifest), now: start}
	w.node.CreationTimestamp = metav1.NewTime(start)
	return w
}

func (w *harness) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// write makes one write as a simulator that has just started would, and stores
// of it only what the API server would. It reports whether there was one.
func (w *harness) write() bool {
	before, err := w.node.Marshal()
	w.check(err)
	allocator := allocatorOf("100.64.0.0/10", "10.0.0.0/9")
	allocator.observe(w.node)
	w.last, err = planner{settings: settings, allocate: allocator.allocate, statusWriter: w.statusWriter, sharesIDs: w.node.Name == "copy"}.next(w.node, w.rules, w.now)
	w.check(err)
	if after, _ := w.node.Marshal(); string(after) != string(before) {
		w.t.Fatal("the cached node was changed")
	}
	if w.last.part == partNone {
		return false
	}
	stored := *w.last.node
	if w.last.part == partStatus {
		stored.Spec = w.node.Spec
	} else {
		stored.Status = w.node.Status
	}
	encoded, err := stored.Marshal()
	w.check(err)
	w.node = &corev1.Node{}
	w.check(w.node.Unmarshal(encoded))
	w.writes++
	return true
}

func (w *harness) converge() {
	w.t.Helper()
	for w.writes = 0; w.write(); {
		if w.writes > 2 {
			w.t.Fatalf("still writing after two writes: %s", cmp.Diff(w.node, w.last.node))
		}
	}
}

// patch applies a strategic merge patch, in YAML.
func (w *harness) patch(patch string) {
	original, err := yaml.Marshal(w.node)
	w.check(err)
	original, err = yaml.YAMLToJSON(original)
	w.check(err)
	change, err := yaml.YAMLToJSON([]byte(patch))
	w.check(err)
	patched, err := strategicpatch.StrategicMergePatch(original, change, corev1.Node{})
	w.check(err)
	w.node = &corev1.Node{}
	w.check(yaml.UnmarshalStrict(patched, w.node))
}

// do acts on one line: "rule NAME SPEC", "unrule NAME", "wait DURATION", "clone" or a patch.
func (w *harness) do(line string) {
	verb, rest, _ := strings.Cut(line, " ")
	switch verb {
	case "rule":
		name, spec, _ := strings.Cut(rest, " ")
		object := &v1alpha1.NodeRule{ObjectMeta: metav1.ObjectMeta{Name: name}}
		w.check(yaml.UnmarshalStrict([]byte(spec), &object.Spec))
		w.rules = w.rules.With(object)
	case "unrule":
		w.rules = w.rules.Without(rest)
	case "wait":
		duration, err := time.ParseDuration(rest)
		w.check(err)
		w.now = w.now.Add(duration)
	case "clone":
		w.node.Name, w.node.UID, w.node.CreationTimestamp = "copy", w.node.UID+"+", metav1.NewTime(w.now)
	default:
		w.patch(line)
	}
}

// differences tells how the node differs from a bare one after all its writes.
func (w *harness) differences() string {
	bare := newHarness(w.t, "{}")
	bare.converge()
	is, plain := facts(w.node), facts(bare.node)
	var parts []string
	for key, value := range is {
		if plain[key] != value {
			parts = append(parts, key+"="+value)
		}
	}
	for key := range plain {
		if _, set := is[key]; !set {
			parts = append(parts, "-"+key)
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

func facts(node *corev1.Node) map[string]string {
	facts := maps.Clone(node.Labels)
	for key, value := range node.Annotations {
		if key != rule.RecordAnnotation && key != rule.RebootedAnnotation {
			facts["@"+strings.TrimPrefix(key, "kwokctl.dev/")] = value
		}
	}
	maps.Copy(facts, taintValues(node))
	for _, condition := range node.Status.Conditions {
		facts[string(condition.Type)] = strings.TrimSuffix(string(condition.Status)+","+condition.Reason, ",")
	}
	for name := range amounts(&node.Status) {
		capacity, allocatable := node.Status.Capacity[name], node.Status.Allocatable[name]
		facts[string(name)] = fmt.Sprint(&allocatable, "/", &capacity)
	}
	facts["overflows"] = fmt.Sprint(infoOf(node).Overflows)
	return facts
}

// scenario is a node, then lines for harness.do, each followed by converge unless it ends in "&".
type scenario struct {
	name, node string
	lines      []string
	want       string
}

func runScenarios(t *testing.T, scenarios []scenario) {
	for _, scenario := range scenarios {
		t.Run(scenario.name, func(t *testing.T) {
			w := newHarness(t, scenario.node)
			w.converge()
			for _, line := range scenario.lines {
				line, busy := strings.CutSuffix(line, "&")
				if w.do(line); !busy {
					w.converge()
				}
			}
			if got := w.differences(); got != scenario.want {
				t.Errorf("got  %s\nwant %s", got, scenario.want)
			}
		})
	}
}
