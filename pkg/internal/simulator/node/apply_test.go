package node

import (
	"fmt"
	"strings"
	"testing"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
)

func TestEdits(t *testing.T) {
	runScenarios(t, []scenario{
		{"a removed label stays away", `{}`, []string{`metadata: {labels: {kubernetes.io/hostname: null}}`}, "-kubernetes.io/hostname"},
		{"raised capacity", `status: {capacity: {x.io/gpu: 1}}`, []string{`status: {capacity: {x.io/gpu: 4, cpu: 64}}`}, "cpu=64/64 x.io/gpu=4/4"},
		{"raised capacity keeps the reserve", `status: {capacity: {cpu: 4}, allocatable: {cpu: 3500m}}`, []string{`status: {capacity: {cpu: 8}}`}, "cpu=7500m/8"},
		{"capacity lowered below the reserve", `status: {capacity: {cpu: 4}, allocatable: {cpu: 1}}`, []string{`status: {capacity: {cpu: 2}}`}, "cpu=0/2"},
		{"both edited", `{}`, []string{`status: {capacity: {cpu: 64}, allocatable: {cpu: 60}}`}, "cpu=60/64"},
		{"allocatable alone", `{}`, []string{`status: {allocatable: {cpu: 99}}`}, "cpu=99/32"},
		{"a new resource", `{}`, []string{`status: {capacity: {x.io/gpu: 2}}`}, "x.io/gpu=2/2"},
		{"a removed resource", `status: {capacity: {x.io/gpu: 1}}`, []string{`status: {capacity: {x.io/gpu: null}}`}, ""},
		{"a removed cpu is the standard one", `status: {capacity: {cpu: 1}}`, []string{`status: {capacity: {cpu: null}}`}, ""},
		{"pods outgrow the range", `{}`, []string{`status: {capacity: {pods: 255}}`}, "overflows=true pods=255/255"},
		{"pods fill the range", `{}`, []string{`status: {capacity: {pods: 254}}`}, "pods=254/254"},
		{"a garbled record", `{}`, []string{`rule a labels: {k: v}`, `metadata: {annotations: {kwokctl.dev/record: "{"}}`, `unrule a`}, "k=v"},
	})
}

func TestRules(t *testing.T) {
	const (
		seven = `metadata: {labels: {row: seven}}`
		all   = `rule a {selector: {matchLabels: {row: seven}}, labels: {k: v}, annotations: {note: v}, taints: [{key: t, value: v, effect: NoSchedule}],
			capacity: {cpu: 4, x.io/tpu: 2}, conditions: [{type: Oops, status: "True"}]}`
		given = "@note=v Oops=True cpu=4/4 k=v row=seven t:NoSchedule=v x.io/tpu=2/2"
		own   = `{metadata: {labels: {row: seven, k: o}, annotations: {note: o}}, spec: {taints: [{key: t, value: o, effect: NoSchedule}]},
			status: {capacity: {cpu: 1, x.io/tpu: 1}, conditions: [{type: Oops, status: "False"}]}}`
		owned  = "@note=o Oops=False cpu=1/1 k=o row=seven t:NoSchedule=o x.io/tpu=1/1"
		arm    = `rule a {selector: {matchLabels: {kubernetes.io/arch: amd64}}, labels: {kubernetes.io/arch: arm64}}`
		remove = `{metadata: {labels: {k: null}}, spec: {taints: null}}`
	)
	runScenarios(t, []scenario{
		{"gives", seven, []string{all}, given},
		{"a node comes to match", `{}`, []string{all, seven}, given},
		{"a node ceases to match", seven, []string{all, `metadata: {labels: {row: null}}`}, ""},
		{"deleted", seven, []string{all, `unrule a`}, "row=seven"},
		{"edited", seven, []string{all, `rule a {labels: {k: w}, taints: [{key: t, value: w, effect: NoSchedule}], capacity: {x.io/tpu: 3}}`}, "k=w row=seven t:NoSchedule=w x.io/tpu=3/3"},
		{"made invalid", seven, []string{all, `rule b labels: {b: v}`, `rule a labels: {k: "not a value"}`}, "b=v row=seven"},
		{"the user's stays", own, []string{all}, owned},
		{"the user's is not removed", own, []string{all, `unrule a`}, owned},
		{"nor if it is what the rule gives", `{metadata: {labels: {row: seven, k: v}}, status: {capacity: {cpu: 4}}}`, []string{all, `unrule a`}, "cpu=4/4 k=v row=seven"},
		{"a changed field stays", seven, []string{all, own}, owned},
		{"a changed field is not removed", seven, []string{all, own, `unrule a`}, owned},
		{"an edited allocatable is not removed", seven, []string{all, `status: {allocatable: {cpu: 3}}`, `unrule a`}, "cpu=3/4 row=seven"},
		{"a removed field stays removed", seven, []string{all, remove}, "@note=v Oops=True cpu=4/4 row=seven x.io/tpu=2/2"},
		{"until the rule gives another", seven, []string{all, remove, `rule a labels: {k: w}`}, "k=w row=seven"},
		{"an amount in another format is still the rule's", `{}`, []string{`rule a capacity: {memory: 1Gi}`, `rule a capacity: {memory: 1073741824}`, `unrule a`}, ""},
		{"the first by name decides", `{}`, []string{`rule b labels: {k: b}`, `rule a labels: {k: a}`}, "k=a"},
		{"then the next", `{}`, []string{`rule a labels: {k: a}`, `rule b labels: {k: b}`, `unrule a`}, "k=b"},
		{"no rule matches an applied label", `{}`, []string{`rule a labels: {k: v}`, `rule b {selector: {matchLabels: {k: v}}, labels: {seen: v}}`}, "k=v"},
		{"not even its own", `{}`, []string{`rule a {selector: {matchExpressions: [{key: k, operator: DoesNotExist}]}, labels: {k: v}}`}, "k=v"},
		{"the simulator's arch gives way", `{}`, []string{arm}, "kubernetes.io/arch=arm64"},
		{"and returns", `{}`, []string{arm, "clone", `unrule a`}, "kubernetes.io/hostname=copy"},
		{"unless it was removed", `{}`, []string{arm, `metadata: {labels: {kubernetes.io/arch: null}}`, `unrule a`}, "-kubernetes.io/arch"},
		{"the user's arch stays", `metadata: {labels: {kubernetes.io/arch: amd64}}`, []string{arm}, ""},
		{"a kubelet's condition", `{}`, []string{`rule a conditions: [{type: DiskPressure, status: "True"}]`}, "DiskPressure=True"},
		{"a kubelet's condition returns", `{}`, []string{`rule a conditions: [{type: Ready, status: "False"}]`, `unrule a`}, ""},
		{"a clone's applied fields are removed", seven, []string{all, "clone", `unrule a`}, "kubernetes.io/hostname=copy row=seven"},
		{"a clone gets what was removed", `{}`, []string{`rule a labels: {k: v}`, remove, "clone"}, "k=v kubernetes.io/hostname=copy"},
		{"a clone's standard capacity gives way", `{}`, []string{"clone", `rule a capacity: {cpu: 4}`}, "cpu=4/4 kubernetes.io/hostname=copy"},
	})
}

func TestWritesPerChange(t *testing.T) {
	w := newHarness(t, `{}`)
	for _, test := range []struct {
		line string
		want int
	}{
		{`rule a {labels: {k: v}, taints: [{key: t, effect: NoSchedule}], capacity: {pods: 1000}}`, 2},
		{`rule b labels: {b: v}`, 1},
		{`rule b {labels: {b: w}, capacity: {cpu: 1}}`, 1},
		{`rule c taints: [{key: c, effect: NoExecute}]`, 1},
		{`{metadata: {labels: {own: v}}, spec: {unschedulable: true}}`, 0},
		{`wait 10m`, 1},
	} {
		w.do(test.line)
		if w.converge(); w.writes != test.want {
			t.Errorf("%s: %d writes, want %d", test.line, w.writes, test.want)
		}
	}
	if w.node.Spec.PodCIDR != "10.0.0.0/22" {
		t.Errorf("the range for a rule's 1000 pods is %s", w.node.Spec.PodCIDR)
	}
}

func TestRulesStayWithinTheAnnotationLimit(t *testing.T) {
	w := newHarness(t, `{}`)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		w.do(fmt.Sprintf("rule %s {labels: {%[1]s: v}, annotations: {%[1]s: %s}}", name, strings.Repeat("x", 30_000)))
	}
	for _, test := range []struct{ line, want string }{
		{"rule f labels: {f: v}", "abcdf"},
		{"unrule a", "bcdef"},
		{"metadata: {annotations: {own: " + strings.Repeat("x", 20_000) + "}}", "bcdf"},
		{"metadata: {annotations: {own: null}}", "bcdef"},
	} {
		w.do(test.line)
		w.converge()
		given := ""
		for _, name := range "abcdef" {
			if w.node.Labels[string(name)] != "" {
				given += string(name)
			}
		}
		if err := apivalidation.ValidateAnnotationsSize(w.node.Annotations); err != nil || given != test.want {
			t.Errorf("%.40s: rules %s gave, want %s; error %v", test.line, given, test.want, err)
		}
	}
}
