package fleet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	simnode "github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
)

func parse(t *testing.T, spec string) (*template, error) {
	t.Helper()
	fleet := &v1alpha1.NodeFleet{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "now"}}
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &fleet.Spec); err != nil {
		t.Fatal(err)
	}
	return newTemplate(fleet)
}

func mustParse(t *testing.T, spec string) *template {
	t.Helper()
	result, err := parse(t, spec)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestRefusals(t *testing.T) {
	for spec, want := range map[string]string{
		"labels: {'a b': c}":                                   `labels: Invalid value: "a b"`,
		"labels: {kwokctl.dev/fleet: x}":                       "sets itself",
		"taints: [{key: a, effect: Never}]":                    `taints[0].effect: Unsupported value: "Never"`,
		"annotations: {kwokctl.dev/record: x}":                 "is reserved",
		"annotations: {kwokctl.dev/fault.outage: soon}":        `found "soon"`,
		"capacity: {cpu: -1}":                                  "negative",
		"capacity: {example.com/gpu: 500m}":                    "whole numbers",
		"reserved: {cpu: 33}":                                  "33 is reserved, but the capacity is 32",
		"price: -1":                                            "price must be a number from 0",
		"price: 1Ki":                                           "with no currency or unit",
		"price: 1G":                                            "below a billion",
		"price: 1, annotations: {kwokctl.dev/price: '1'}":      "either price or",
		"annotations: {kwokctl.dev/price: NaN}":                "must be a number",
		"rollingUpdate: {maxSurge: 0}":                         "both 0",
		"rollingUpdate: {maxSurge: '2'}":                       `maxSurge "2" is not a number of nodes`,
		"rollingUpdate: {maxUnavailable: 101%}":                "from 0% to 100%",
		"kubeletVersion: fake":                                 "not a Kubernetes version",
		"devices: [{driver: a.io, count: 0}]":                  "devices[0]: count 0",
		"zones: [a], labels: {topology.kubernetes.io/zone: b}": "either zones or",
		"taints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoSchedule}]": "taints[1]: Duplicate",
	} {
		t.Run(spec, func(t *testing.T) {
			if _, err := parse(t, spec); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got error %v, want %q", err, want)
			}
		})
	}
}

func TestSplitName(t *testing.T) {
	for name, want := range map[string]string{"a-0": "a 0", "a-1-20": "a-1 20", "node-007": " 0", "12": " 0", "a-": " 0", "a-b": " 0"} {
		if fleet, index := splitName(name); fmt.Sprint(fleet, " ", index) != want {
			t.Errorf("%s gives %q and %d, want %q", name, fleet, index, want)
		}
	}
}

func TestEdits(t *testing.T) {
	label := func(key, value string) func(*corev1.Node) {
		return func(node *corev1.Node) { node.Labels[key] = value }
	}
	for _, test := range []struct {
		name, before string
		others       func(*corev1.Node)
		after, want  string
	}{
		{"a changed label", "labels: {a: x}", nil, "labels: {a: z}", "a=z"},
		{"zones are reassigned", "zones: [a, b, c]", nil, "zones: [p, q]", corev1.LabelTopologyZone + "=p"},
		{"all is removed", "labels: {a: x}, bootDelay: 1s, taints: [{key: t, effect: NoSchedule}], capacity: {cpu: 2}", nil, "", ""},
		{"another's edit stands", "labels: {a: x}", label("a", "mine"), "labels: {a: z}", "a=mine"},
		{"another's edit is not removed", "labels: {a: x}", label("a", "mine"), "", "a=mine"},
		{"another's key is not taken over", "", label("a", "mine"), "labels: {a: x}", "a=mine"},
		{"a default is replaced", "", label(corev1.LabelArchStable, "amd64"), "labels: {kubernetes.io/arch: arm64}", "kubernetes.io/arch=arm64"},
		{"an untaint stands", "taints: [{key: t, effect: NoSchedule}]", func(node *corev1.Node) { node.Spec.Taints = nil },
			"labels: {a: x}, taints: [{key: t, effect: NoSchedule}]", "a=x"},
		{"a taint's value", "taints: [{key: t, effect: NoSchedule}]", nil, "taints: [{key: t, value: v, effect: NoSchedule}]", "t=v:NoSchedule"},
		{"reserved", "capacity: {cpu: 2}", nil, "reserved: {cpu: 500m}", "cpu=31500m/32"},
		{"a pin ends following", "", func(node *corev1.Node) { node.Annotations[simnode.AppliedVersionAnnotation] = "v1.35.0" }, "kubeletVersion: 1.35.0", "v1.35.0"},
		{"unpinning resumes it", "kubeletVersion: v1.35.0", nil, "", simnode.AppliedVersionAnnotation + "=v1.35.0 v1.35.0"},
	} {
		t.Run(test.name, func(t *testing.T) {
			node, after := mustParse(t, test.before).newNode(2), mustParse(t, "replicas: 3, "+test.after)
			if test.others != nil {
				test.others(node)
			}
			original := node.DeepCopy()
			changed := after.withStatus(after.withSpec(node, 2))
			if got := summary(changed); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if after.outdated(changed) {
				t.Error("a second pass would write again")
			}
			if diff := cmp.Diff(original, node); diff != "" {
				t.Errorf("the cached node was changed:\n%s", diff)
			}
		})
	}
}

func summary(node *corev1.Node) string {
	var parts []string
	for _, entries := range []map[string]string{node.Labels, node.Annotations} {
		for key, value := range entries {
			if key != v1alpha1.FleetLabel && key != recordAnnotation {
				parts = append(parts, key+"="+value)
			}
		}
	}
	for _, taint := range node.Spec.Taints {
		parts = append(parts, taint.ToString())
	}
	for name, amount := range node.Status.Capacity {
		parts = append(parts, fmt.Sprintf("%s=%s/%s", name, new(node.Status.Allocatable[name]), &amount))
	}
	return strings.TrimSpace(strings.Join(append(parts, node.Status.NodeInfo.KubeletVersion), " "))
}

func TestActions(t *testing.T) {
	spec := mustParse(t, "replicas: 1")
	ours, earlier, clone := spec.newNode(0), spec.newNode(0), spec.newNode(0)
	earlier.OwnerReferences[0].UID, clone.Name = "earlier", "clone-0"
	now, orphaned := revision{uid: "now"}, cordoned(spec.newNode(0), time.Now())
	orphaned.OwnerReferences = nil
	for _, test := range []struct {
		name  string
		plan  plan
		node  *corev1.Node
		index int
		want  action
	}{
		{"missing", plan{revision: now, template: spec}, nil, 0, create},
		{"present", plan{revision: now, template: spec}, ours, 0, update},
		{"surplus", plan{revision: now, template: spec}, ours, 1, retire},
		{"name collision", plan{revision: now, template: spec}, &corev1.Node{}, 0, blocked},
		{"clone", plan{revision: revision{uid: "now", deleting: true}}, clone, 0, skip},
		{"refused", plan{revision: now}, ours, 1, skip},
		{"owner not known to be gone", plan{}, earlier, 0, skip},
		{"owner gone", plan{revision: now, template: spec, deletedFleets: []types.UID{"earlier"}}, earlier, 0, remove},
		{"foreground", plan{revision: revision{uid: "now", deleting: true}}, ours, 0, remove},
		{"orphaned during its drain", plan{}, orphaned, 0, orphan},
		{"orphaning", plan{revision: revision{uid: "now", deleting: true, orphaning: true}}, ours, 0, orphan},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := test.plan.actionFor(test.node, test.index, rollout{}); got != test.want {
				t.Errorf("got action %d, want %d", got, test.want)
			}
		})
	}
}
