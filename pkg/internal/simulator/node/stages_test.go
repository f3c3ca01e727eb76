package node

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestWhoWritesTheStatusUnderStages(t *testing.T) {
	const (
		ready    = `status: {conditions: [{type: Ready, status: "True", reason: ByStage}]}`
		notReady = `metadata: {annotations: {kwokctl.dev/fault.not-ready: 1m}}`
		booting  = `metadata: {annotations: {kwokctl.dev/boot-delay: 1m}}`
	)
	for name, tc := range map[string]struct {
		node   string
		lines  []string
		staged bool
		ready  string
	}{
		"a new node":               {"{}", nil, true, ""},
		"no heartbeat":             {"{}", []string{ready, "wait 1h"}, true, "True,ByStage"},
		"during a fault":           {"{}", []string{ready, notReady}, false, "False,KubeletNotReady"},
		"after a fault":            {"{}", []string{ready, notReady, "wait 2m"}, true, "True,KubeletReady"},
		"during a boot":            {booting, nil, false, "False,KubeletNotReady"},
		"a stage must end a boot":  {booting, []string{"wait 2m"}, true, "False,KubeletNotReady"},
		"a rule for another field": {"{}", []string{ready, `rule r labels: {a: b}`}, true, "True,ByStage"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newHarness(t, tc.node)
			w.statusWriter = byStages
			w.converge()
			for _, line := range tc.lines {
				w.do(line)
				w.converge()
			}
			if got := facts(w.node)[string(corev1.NodeReady)]; got != tc.ready || w.last.staged != tc.staged {
				t.Errorf("got Ready %q and staged %t; want %q and %t", got, w.last.staged, tc.ready, tc.staged)
			}
			if w.node.Spec.PodCIDR == "" || !hasAddress(&w.node.Status, corev1.NodeInternalIP) {
				t.Errorf("got the range %q and the addresses %v; want both", w.node.Spec.PodCIDR, w.node.Status.Addresses)
			}
		})
	}
}

func TestOnlyAnAppliedVersionFollowsTheClusterUnderStages(t *testing.T) {
	for node, want := range map[string]string{
		"{}": "",
		"status: {nodeInfo: {kubeletVersion: by-stage}}":                                                                      "by-stage",
		"{metadata: {annotations: {" + AppliedVersionAnnotation + ": v1.0.0}}, status: {nodeInfo: {kubeletVersion: v1.0.0}}}": settings.KubeletVersion,
	} {
		w := newHarness(t, node)
		w.statusWriter = byStages
		w.converge()
		if got := w.node.Status.NodeInfo.KubeletVersion; got != want {
			t.Errorf("%s: got %q, want %q", node, got, want)
		}
	}
}
