package node

import (
	"fmt"
	"strings"
	"testing"
)

func TestANodeDeclaresWhatItsVersionDoes(t *testing.T) {
	w := newHarness(t, "{}")
	for _, step := range []struct{ patch, want string }{
		{"status: {nodeInfo: {kubeletVersion: v1.30.1}}", "0 features, false, 0 handlers"},
		{"status: {nodeInfo: {kubeletVersion: v1.35.0-eks-1}}", "0 features, true, 1 handlers"},
		{"status: {nodeInfo: {kubeletVersion: v1.36.0}}", "3 features, true, 1 handlers"},
		{"status: {declaredFeatures: [Mine], runtimeHandlers: null}", "1 features, true, 0 handlers"},
		{"status: {nodeInfo: {kubeletVersion: fake}}", "3 features, true, 1 handlers"},
	} {
		w.patch(step.patch)
		w.converge()
		status := w.node.Status
		if got := fmt.Sprintf("%d features, %t, %d handlers", len(status.DeclaredFeatures), status.Features != nil, len(status.RuntimeHandlers)); got != step.want {
			t.Errorf("after %s: got %s, want %s", step.patch, got, step.want)
		}
	}
}

func TestACloneGetsItsOwnIDs(t *testing.T) {
	w := newHarness(t, "{}")
	w.converge()
	original := w.node.Status.NodeInfo
	w.do("clone")
	w.converge()
	if own := w.node.Status.NodeInfo; own.MachineID == original.MachineID || own.SystemUUID == original.SystemUUID || own.BootID == original.BootID || own.BootID == "" {
		t.Errorf("the clone has %+v, and the original %+v", own, original)
	}
}

func TestEventsOfANode(t *testing.T) {
	for strict, first := range map[bool]string{false: "", true: "Starting NodeHasSufficientMemory NodeHasNoDiskPressure NodeHasSufficientPID NodeReady"} {
		w := newHarness(t, "{}")
		for _, step := range []struct{ do, want string }{
			{"{}", first},
			{"wait 1h", ""},
			{"metadata: {annotations: {kwokctl.dev/fault.reboot: 'true'}}", "Starting Rebooted NodeNotReady"},
			{"wait 1m", "NodeReady"},
		} {
			w.do(step.do)
			var reasons []string
			for before := w.node; w.write(); before = w.node {
				for _, e := range statusEvents(before, w.node, strict) {
					reasons = append(reasons, e.Reason)
				}
			}
			if got := strings.Join(reasons, " "); got != step.want {
				t.Errorf("strict=%t, after %s: got %q, want %q", strict, step.do, got, step.want)
			}
		}
	}
}
