//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// simulation is a cluster whose node simulator is under test.
type simulation struct {
	*testing.T
	client kubernetes.Interface
	// stop and start act on the simulator alone.
	stop, start func()
}

// newSimulation gives a cluster with no nodes.
func newSimulation(t *testing.T, leaseDuration, statusPeriod time.Duration) simulation {
	t.Helper()
	c := newCluster(t, "--heartbeat-factor=1",
		fmt.Sprint("--node-lease-duration-seconds=", int(leaseDuration.Seconds())),
		fmt.Sprint("--node-status-period=", statusPeriod),
		// Only the simulator and the test may then change a node's conditions.
		fmt.Sprint("--extra-args=kube-controller-manager=node-monitor-grace-period=", leaseDuration+time.Hour))
	return simulation{
		T:      t,
		client: c.client,
		stop:   func() { c.kwokctl("stop", "component", "kwok-controller") },
		start:  func() { c.kwokctl("start", "component", "kwok-controller") },
	}
}

// subtest runs a subtest on the same cluster.
func (s simulation) subtest(name string, test func(simulation)) {
	s.Run(name, func(t *testing.T) {
		s.T = t
		test(s)
	})
}

func (s simulation) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s simulation) equal(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s simulation) await(what string, done func() bool) {
	s.Helper()
	if !poll(done) {
		s.Fatalf("gave up waiting for %s", what)
	}
}

func (s simulation) pods() coreclient.PodInterface {
	return s.client.CoreV1().Pods(metav1.NamespaceDefault)
}

func (s simulation) leases() coordinationclient.LeaseInterface {
	return s.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
}

func (s simulation) node(name string) *corev1.Node {
	s.Helper()
	node, err := s.client.CoreV1().Nodes().Get(s.Context(), name, metav1.GetOptions{})
	s.check(err)
	return node
}

// addNode creates a node and returns it once it is Ready.
func (s simulation) addNode(name string, template corev1.Node) *corev1.Node {
	s.Helper()
	template.Name = name
	node, err := s.client.CoreV1().Nodes().Create(s.Context(), &template, metav1.CreateOptions{})
	s.check(err)
	s.await("node "+name+" to be Ready", func() bool {
		node = s.node(name)
		return nodeReady(node).Status == corev1.ConditionTrue
	})
	return node
}

// addPod creates a bound pod, with a grace period that outlasts any test.
func (s simulation) addPod(name, node string, edit func(*corev1.Pod)) *corev1.Pod {
	s.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
		NodeName:                      node,
		TerminationGracePeriodSeconds: new(int64(3600)),
		Containers:                    []corev1.Container{{Name: "app", Image: "example.test/app"}},
	}}
	if edit != nil {
		edit(pod)
	}
	pod, err := s.pods().Create(s.Context(), pod, metav1.CreateOptions{})
	s.check(err)
	return pod
}

// runPods creates pods on a node and returns them once they are Ready.
func (s simulation) runPods(node string, count int) []*corev1.Pod {
	s.Helper()
	pods := make([]*corev1.Pod, count)
	for i := range pods {
		pods[i] = s.addPod(fmt.Sprint(node, "-", i), node, nil)
	}
	for i, pod := range pods {
		pods[i] = s.awaitPod(pod.Name, "be Ready", podReady)
	}
	return pods
}

func (s simulation) awaitPod(name, what string, done func(*corev1.Pod) bool) (pod *corev1.Pod) {
	s.Helper()
	s.await("pod "+name+" to "+what, func() bool {
		var err error
		pod, err = s.pods().Get(s.Context(), name, metav1.GetOptions{})
		s.check(err)
		return done(pod)
	})
	return pod
}

func (s simulation) awaitPodGone(name string) {
	s.Helper()
	s.await("pod "+name+" to go", func() bool {
		_, err := s.pods().Get(s.Context(), name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

// nextPodEvent returns the version of pod that followed the given one.
func (s simulation) nextPodEvent(pod *corev1.Pod) *corev1.Pod {
	s.Helper()
	watcher, err := s.pods().Watch(s.Context(), metav1.SingleObject(pod.ObjectMeta))
	s.check(err)
	defer watcher.Stop()
	event := <-watcher.ResultChan()
	next, ok := event.Object.(*corev1.Pod)
	if !ok {
		s.Fatalf("watch gave %v", event)
	}
	return next
}

func (s simulation) awaitLease(name, what string, done func(*coordinationv1.Lease) bool) (lease *coordinationv1.Lease) {
	s.Helper()
	s.await("lease "+name+" to "+what, func() bool {
		var err error
		lease, err = s.leases().Get(s.Context(), name, metav1.GetOptions{})
		return err == nil && done(lease)
	})
	return lease
}

func (s simulation) checkAddressesAreUnique() {
	s.Helper()
	list, err := s.pods().List(s.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
	s.check(err)
	holders := map[string]string{}
	for _, pod := range list.Items {
		if other, taken := holders[pod.Status.PodIP]; taken && !pod.Spec.HostNetwork {
			s.Errorf("pods %s and %s both have the address %q", other, pod.Name, pod.Status.PodIP)
		}
		holders[pod.Status.PodIP] = pod.Name
	}
}

// nodeReady returns the Ready condition of node, or an empty one.
func nodeReady(node *corev1.Node) *corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return &condition
		}
	}
	return &corev1.NodeCondition{}
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}
