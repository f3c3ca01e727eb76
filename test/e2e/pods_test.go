//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"
)

const podRules = `kind: PodRule
metadata: {name: missing}
spec: {images: ["*:missing"], imagePullFailure: true}
---
kind: PodRule
metadata: {name: batch}
spec: {namespaces: [default], selector: {matchLabels: {kind: batch}}, runTime: 1s, exitReason: OOMKilled}
`

func TestPodLifecycle(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(config, []byte(podRules), 0o600); err != nil {
		t.Fatal(err)
	}
	c := newCluster(t, "--config", config, "--pod-events=all", "--check-references")
	s := simulation{T: t, client: c.client}
	s.addNode("host", corev1.Node{})

	s.subtest("a start is one write, and edits follow", func(s simulation) {
		// The pod would wait for this, which its token's volume needs.
		s.await("the root certificate", func() bool {
			_, err := s.client.CoreV1().ConfigMaps("default").Get(s.Context(), "kube-root-ca.crt", metav1.GetOptions{})
			return err == nil
		})
		pod := s.nextPodEvent(s.podFrom("whole", "host", `spec: {restartPolicy: OnFailure, readinessGates: [{conditionType: example.test/gate}],
  initContainers: [{name: init, image: a}, {name: side, image: a, restartPolicy: Always}]}`))
		s.equal("states", podStates(pod), "Running Completed running running")
		s.equal("conditions, generation and readiness", []any{len(pod.Status.Conditions), pod.Status.ObservedGeneration, podReady(pod)}, []any{5, int64(1), false})
		s.equal("source", s.awaitPodEvent("whole", "Started").Source, corev1.EventSource{Component: "kubelet", Host: "host"})

		s.patchPod("whole", `status: {conditions: [{type: example.test/gate, status: "True"}]}`, "status")
		s.awaitPod("whole", "be Ready", podReady)
		s.patchPod("whole", `status: {conditions: [{type: example.test/gate, status: "False"}]}`, "status")
		s.awaitPod("whole", "be unready", func(pod *corev1.Pod) bool { return !podReady(pod) })

		s.patchPod("whole", `spec: {ephemeralContainers: [{name: debug, image: a}]}`, "ephemeralcontainers")
		s.awaitStates("whole", "Running Completed running running running")
		s.patchPod("whole", `spec: {containers: [{name: app, image: "app:missing"}]}`)
		s.awaitStates("whole", "Running Completed running ImagePullBackOff running")
		s.patchPod("whole", `spec: {containers: [{name: app, image: "app:2"}]}`)
		app := s.awaitStates("whole", "Running Completed running running running").Status.ContainerStatuses[0]
		s.equal("image and restarts", []any{app.Image, app.RestartCount}, []any{"app:2", int32(1)})

		s.patchPod("whole", `spec: {activeDeadlineSeconds: 1}`)
		s.equal("reason", s.awaitStates("whole", "Failed Completed Error Error Error").Status.Reason, "DeadlineExceeded")
	})

	s.subtest("rules, annotations and commands set the outcome", func(s simulation) {
		s.podFrom("ruled", "host", `{metadata: {labels: {kind: batch}}, spec: {restartPolicy: Never}}`)
		s.podFrom("annotated", "host", `{metadata: {labels: {kind: batch}, annotations: {kwokctl.dev/exit-code: "0", kwokctl.dev/start-delay: soon}}, spec: {restartPolicy: Never}}`)
		s.podFrom("followed", "host", `{metadata: {annotations: {kwokctl.dev/follow-commands: "true"}},
  spec: {restartPolicy: OnFailure, containers: [{name: app, image: a, command: [sh, -c, "exit 7"]}]}}`)
		ended := s.awaitStates("ruled", "Failed OOMKilled").Status.ContainerStatuses[0].State.Terminated
		s.equal("code, and a second's run", []any{ended.ExitCode, ended.FinishedAt.Sub(ended.StartedAt.Time) >= time.Second}, []any{int32(137), true})
		s.awaitStates("annotated", "Succeeded Completed")
		s.equal("warning names the annotation", strings.Contains(s.awaitPodEvent("annotated", "InvalidSetting").Message, "start-delay"), true)
		s.equal("code", s.awaitStates("followed", "Running CrashLoopBackOff").Status.ContainerStatuses[0].LastTerminationState.Terminated.ExitCode, int32(7))
		s.awaitPodEvent("followed", "BackOff")
	})

	s.subtest("a deleted pod terminates before it is removed", func(s simulation) {
		s.podFrom("slow", "host", `metadata: {annotations: {kwokctl.dev/shutdown-time: forever}}`)
		pod := s.awaitPod("slow", "be Ready", podReady)
		s.check(s.pods().Delete(s.Context(), "slow", *metav1.NewDeleteOptions(2)))
		for pod.Status.Phase == corev1.PodRunning {
			pod = s.nextPodEvent(pod)
		}
		s.equal("killed", pod.Status.ContainerStatuses[0].State.Terminated.ExitCode, int32(137))
		s.awaitPodGone("slow")
	})

	s.subtest("admission and resize respect the node's allocatable resources", func(s simulation) {
		s.addNode("small", corev1.Node{Status: corev1.NodeStatus{Capacity: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}}})
		const big = `spec: {containers: [{name: app, image: a, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 3}}}]}`
		s.podFrom("first", "small", big)
		s.podFrom("growing", "small", `spec: {containers: [{name: app, image: a, resources: {requests: {cpu: 1}}}]}`)
		for reason, manifest := range map[string]string{
			"OutOfcpu": big, "NodeAffinity": `spec: {nodeSelector: {zone: none}}`,
			"NodePorts": `spec: {containers: [{name: app, image: a, ports: [{containerPort: 80, hostPort: 80}]}]}`,
		} {
			name := s.podFrom(strings.ToLower(reason), "small", manifest).Name
			s.equal("reason", s.awaitStates(name, "Failed").Status.Reason, reason)
		}
		s.awaitPod("growing", "be Ready", podReady)
		s.patchPod("growing", `spec: {containers: [{name: app, resources: {requests: {cpu: 2}}}]}`, "resize")
		deferred := func(pod *corev1.Pod) bool {
			return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonDeferred })
		}
		s.equal("cpu", s.awaitPod("growing", "be Deferred", deferred).Status.ContainerStatuses[0].Resources.Requests.Cpu().String(), "1")
		s.check(s.pods().Delete(s.Context(), "first", metav1.DeleteOptions{}))
		s.podFrom("second", "small", strings.Replace(big, "cpu: 3", "cpu: 2", 1))
		s.awaitPod("second", "be Ready", podReady)
		app := s.awaitPod("growing", "grow", func(pod *corev1.Pod) bool { return !deferred(pod) }).Status.ContainerStatuses[0]
		s.equal("cpu and restarts", []any{app.Resources.Requests.Cpu().String(), app.RestartCount}, []any{"2", int32(0)})
	})

	s.subtest("missing references block a pod's start", func(s simulation) {
		s.podFrom("needy", "host", `spec: {volumes: [{name: v, configMap: {name: settings}}], containers: [{name: app, image: a, volumeMounts: [{name: v, mountPath: /v}],
  envFrom: [{secretRef: {name: absent, optional: true}}], env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: token}}}]}]}`)
		s.equal("message", s.awaitPodEvent("needy", "FailedMount").Message, `MountVolume.SetUp failed for volume "v" : configmap "settings" not found`)
		waitsWith := func(message string) {
			s.awaitPod("needy", "say "+message, func(pod *corev1.Pod) bool { return pod.Status.ContainerStatuses[0].State.Waiting.Message == message })
		}
		_, err := s.client.CoreV1().ConfigMaps("default").Create(s.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}}, metav1.CreateOptions{})
		s.check(err)
		waitsWith(`secret "login" not found`)
		secret, err := s.client.CoreV1().Secrets("default").Create(s.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}}, metav1.CreateOptions{})
		s.check(err)
		waitsWith("couldn't find key token in Secret default/login")
		secret.StringData = map[string]string{"token": "x"}
		_, err = s.client.CoreV1().Secrets("default").Update(s.Context(), secret, metav1.UpdateOptions{})
		s.check(err)
		s.awaitPod("needy", "be Ready", podReady)
	})

	s.subtest("faults are injected and cleared", func(s simulation) {
		s.addPod("victim", "host", nil)
		s.awaitPod("victim", "be Ready", podReady)
		c.kwokctl("fault", "pod", "victim", "--type=oom")
		s.equal("reason", s.awaitStates("victim", "Running CrashLoopBackOff").Status.ContainerStatuses[0].LastTerminationState.Terminated.Reason, "OOMKilled")
		c.kwokctl("fault", "clear", "pod", "victim")
		s.awaitPod("victim", "recover", podReady)
		s.patchPod("victim", `metadata: {annotations: {kwokctl.dev/fault.not-ready: 1s}}`)
		s.awaitPodEvent("victim", "Unhealthy")
		s.awaitPod("victim", "lose the fault", func(pod *corev1.Pod) bool { return len(pod.Annotations) == 0 && podReady(pod) })
	})

	s.subtest("a drain respects the PodDisruptionBudget", func(s simulation) {
		labels := map[string]string{"app": "web"}
		s.addNode("drained", corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
		selector := &metav1.LabelSelector{MatchLabels: labels}
		budgets := s.client.PolicyV1().PodDisruptionBudgets("default")
		_, err := budgets.Create(s.Context(), &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: new(intstr.FromInt32(1))},
		}, metav1.CreateOptions{})
		s.check(err)
		_, err = s.client.AppsV1().ReplicaSets("default").Create(s.Context(), &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Name: "web"},
			Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(2)), Selector: selector, Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{NodeSelector: labels, Containers: []corev1.Container{{Name: "app", Image: "a"}}},
			}},
		}, metav1.CreateOptions{})
		s.check(err)
		healthy := func(count, allowed int32) {
			s.await("the budget's count", func() bool {
				budget, err := budgets.Get(s.Context(), "web", metav1.GetOptions{})
				return err == nil && budget.Status.CurrentHealthy == count && budget.Status.DisruptionsAllowed == allowed
			})
		}
		healthy(2, 1)
		c.kwokctl("kubectl", "cordon", "drained")
		list, err := s.pods().List(s.Context(), metav1.ListOptions{LabelSelector: "app=web"})
		s.check(err)
		evict := func(pod corev1.Pod) error {
			return s.pods().EvictV1(s.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace}})
		}
		s.check(evict(list.Items[0]))
		s.awaitPodGone(list.Items[0].Name)
		healthy(1, 0)
		s.equal("the last one is kept", apierrors.IsTooManyRequests(evict(list.Items[1])), true)
		s.addNode("spare", corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
		healthy(2, 1)
		c.kwokctl("kubectl", "drain", "drained")
		s.awaitPodGone(list.Items[1].Name)
	})
}

// podFrom creates a bound pod, with a manifest laid over the usual one.
func (s simulation) podFrom(name, node, manifest string) *corev1.Pod {
	s.Helper()
	return s.addPod(name, node, func(pod *corev1.Pod) { s.check(yaml.UnmarshalStrict([]byte(manifest), pod)) })
}

func (s simulation) patchPod(name, manifest string, subresource ...string) {
	s.Helper()
	patch, err := yaml.YAMLToJSON([]byte(manifest))
	s.check(err)
	_, err = s.pods().Patch(s.Context(), name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, subresource...)
	s.check(err)
}

// podStates gives the phase and the state of each container.
func podStates(pod *corev1.Pod) string {
	states := []string{string(pod.Status.Phase)}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		switch {
		case c.State.Waiting != nil:
			states = append(states, c.State.Waiting.Reason)
		case c.State.Terminated != nil:
			states = append(states, c.State.Terminated.Reason)
		default:
			states = append(states, "running")
		}
	}
	return strings.Join(states, " ")
}

func (s simulation) awaitStates(name, want string) *corev1.Pod {
	s.Helper()
	return s.awaitPod(name, "be "+want, func(pod *corev1.Pod) bool { return podStates(pod) == want })
}

func (s simulation) awaitPodEvent(name, reason string) corev1.Event {
	s.Helper()
	var found []corev1.Event
	s.await("the event "+reason+" of pod "+name, func() bool {
		list, err := s.client.CoreV1().Events("default").List(s.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + name + ",reason=" + reason})
		s.check(err)
		found = list.Items
		return len(found) > 0
	})
	return found[0]
}
