//go:build e2e

package e2e

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestSoakSuspendedDaemon(t *testing.T) {
	t.Parallel()
	// The full one also outlasts the five minutes for which pods tolerate an unreachable node.
	grace, asleep := quickOrFull(4*time.Second, 50*time.Second), quickOrFull(6*time.Second, 6*time.Minute)
	c := newCluster(t, "--nodes", "20", "--node-lease-duration-seconds", "4", "--heartbeat-factor", "1",
		"--extra-args", "kube-controller-manager=node-monitor-grace-period="+grace.String(),
		"--extra-args", "kube-controller-manager=node-monitor-period=1s")
	c.kwokctl("kubectl", "create", "deployment", "web", "--image", "example.test/web", "--replicas", "40")
	c.kwokctl("wait")
	readyPods := func() sets.Set[types.UID] {
		ready := sets.New[types.UID]()
		for _, pod := range testutil.Must(c.client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{}))(t).Items {
			if podReady(&pod) && pod.DeletionTimestamp == nil {
				ready.Insert(pod.UID)
			}
		}
		return ready
	}
	before, daemon := readyPods(), c.daemonPID()

	stopped := time.Now()
	testutil.NoError(t, syscall.Kill(daemon, syscall.SIGSTOP))
	time.Sleep(asleep)
	testutil.NoError(t, syscall.Kill(daemon, syscall.SIGCONT))

	// The controller manager has reacted by then.
	time.Sleep(3 * time.Second)
	if !poll(func() bool {
		nodes := testutil.Must(c.client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{}))(t).Items
		return readyPods().Equal(before) && !slices.ContainsFunc(nodes, func(node corev1.Node) bool {
			return nodeReady(&node).Status != corev1.ConditionTrue || len(node.Spec.Taints) > 0
		})
	}) {
		t.Fatalf("nodes and pods are not as before:\n%s", testutil.Must(c.run("kubectl", "get", "nodes,pods"))(t))
	}
	// Only a node whose Lease update timed out meanwhile may have been Unknown.
	nodes := testutil.Must(c.client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{}))(t).Items
	if steady := slices.DeleteFunc(nodes, func(node corev1.Node) bool { return nodeReady(&node).LastTransitionTime.After(stopped) }); len(steady) < 15 {
		t.Errorf("only %d of 20 nodes stayed Ready", len(steady))
	}
	c.mustWork()
	if c.daemonPID() != daemon || before.Len() != 40 {
		t.Errorf("the daemon %d is now %d, and %d pods were ready", daemon, c.daemonPID(), before.Len())
	}
}
