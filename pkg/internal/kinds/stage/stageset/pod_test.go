package stageset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

const suffix = ".stage.kwok.x-k8s.io"

// jobPod has a name and an image that YAML would read as a number and a boolean.
func jobPod(t *testing.T) *corev1.Pod {
	return parse[corev1.Pod](t, `
metadata:
  name: work
  ownerReferences: [{kind: Job, name: work}]
spec:
  nodeName: node
  readinessGates: [{conditionType: example.test/gate}]
  initContainers: [{name: setup, image: a}, {name: sidecar, image: a, restartPolicy: Always}]
  containers: [{name: main, image: a}, {name: "2", image: "no"}]
status: {phase: Pending}
`)
}

func plainPod(t *testing.T) *corev1.Pod {
	return parse[corev1.Pod](t, `{metadata: {name: web}, spec: {nodeName: node, containers: [{name: main, image: a}]}, status: {phase: Pending}}`)
}

// summary gives the phase, the true conditions, and each container's state, with + if it is ready.
func summary(pod *corev1.Pod) string {
	var words []string
	for _, condition := range pod.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			words = append(words, string(condition.Type)+condition.Reason+condition.Message)
		}
	}
	slices.Sort(words)
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		word := container.Name + "="
		if container.State.Running != nil {
			word += "running"
		}
		if waiting := container.State.Waiting; waiting != nil {
			word += waiting.Reason
		}
		if ended := container.State.Terminated; ended != nil {
			word += fmt.Sprintf("%s(%d)%s", ended.Reason, ended.ExitCode, ended.Message)
		}
		if container.Ready {
			word += "+"
		}
		words = append(words, word)
	}
	return string(pod.Status.Phase) + " " + strings.Join(words, " ")
}

func TestPodLives(t *testing.T) {
	const (
		running   = "Running ContainersReady Initialized Ready example.test/gate setup=Completed(0)+ sidecar=running+ main=running+ 2=running+"
		succeeded = "Succeeded Initialized example.test/gate setup=Completed(0)+ sidecar=Completed(0)+ main=Completed(0) 2=Completed(0)"
		serving   = "Running ContainersReady Initialized Ready main=running+"
	)
	for name, tc := range map[string]struct {
		set   string
		pod   *corev1.Pod
		steps [][2]string
	}{
		"fast job":   {"fast", jobPod(t), [][2]string{{"pod-ready", running}, {"pod-complete", succeeded}}},
		"fast plain": {"fast", plainPod(t), [][2]string{{"pod-ready", serving}}},
		"general job": {"general", jobPod(t), [][2]string{
			{"pod-create", "Pending example.test/gate setup=PodInitializing sidecar=PodInitializing main=PodInitializing 2=PodInitializing"},
			{"pod-init-container-running", "Pending example.test/gate setup=running+ sidecar=running+ main=PodInitializing 2=PodInitializing"},
			{"pod-init-container-completed", "Pending Initialized example.test/gate setup=Completed(0)+ sidecar=running+ main=ContainerCreating 2=ContainerCreating"},
			{"pod-ready", running},
			{"pod-complete", succeeded},
		}},
		"general plain": {"general", plainPod(t), [][2]string{{"pod-create", "Pending Initialized main=ContainerCreating"}, {"pod-ready", serving}}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlayer(t, tc.set, "chaos")
			for _, step := range tc.steps {
				p.play(tc.pod, step[0])
				equal(t, "after "+step[0], summary(tc.pod), step[1])
				// A second allocation would show.
				p.addresses.podIPs = []string{"10.9.9.9"}
			}
			p.rests(tc.pod)
			status := tc.pod.Status
			equal(t, "addresses", fmt.Sprintln(status.PodIP, status.PodIPs, status.HostIP, status.HostIPs),
				"10.0.0.1 [{10.0.0.1} {fd00::1}] 100.64.0.1 [{100.64.0.1} {fd01::1}]\n")
			equal(t, "has a start time", status.StartTime != nil, true)
			tc.pod.DeletionTimestamp = new(metav1.Now())
			equal(t, "verb", p.play(tc.pod, "pod-delete")[0].Verb, stage.Delete)
		})
	}
}

func TestHostNetwork(t *testing.T) {
	pod := plainPod(t)
	pod.Spec.HostNetwork = true
	newPlayer(t, "fast").play(pod, "pod-ready")
	equal(t, "address", pod.Status.PodIP, "100.64.0.1")
}

func TestGeneralPodCreate(t *testing.T) {
	p, pod := newPlayer(t, "general"), jobPod(t)
	equal(t, "event", p.play(pod, "pod-create")[0].Event.Reason, "Created")
	equal(t, "message", pod.Status.Conditions[0].Message, "containers with incomplete status: [setup sidecar]")
	equal(t, "message", pod.Status.Conditions[1].Message, "containers with unready status: [main 2]")

	pod.Status = corev1.PodStatus{Phase: corev1.PodFailed}
	p.rests(pod)
}

func TestGeneralWaitsForFinalizers(t *testing.T) {
	pod := plainPod(t)
	pod.DeletionTimestamp, pod.Finalizers = new(metav1.Now()), []string{"example.test/hold"}
	newPlayer(t, "general").rests(pod)
}

// steer labels an object for a chaos stage, and sets that stage's annotations from pairs.
func steer(object metav1.Object, name string, pairs ...string) {
	object.SetLabels(map[string]string{name + suffix: "true"})
	annotations := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		annotations[name+suffix+"/"+pair[0]] = pair[1]
	}
	object.SetAnnotations(annotations)
}

func TestPodChaos(t *testing.T) {
	const main, setup = "pod-container-running-failed", "pod-init-container-running-failed"
	for name, tc := range map[string]struct {
		stage           string
		pod             *corev1.Pod
		pairs           []string
		want, wantError string
	}{
		"defaults": {stage: main, pod: plainPod(t), want: "Failed Initialized main=containerFailed(1)container failed"},
		"one container": {stage: main, pod: jobPod(t), pairs: []string{"container-name", "2", "exit-code", "137", "reason", "OOMKilled", "message", "a: \"b\"\nc"},
			want: "Failed Initialized example.test/gate setup=Completed(0)+ sidecar=running+ main=running+ 2=OOMKilled(137)a: \"b\"\nc"},
		"one init container": {stage: setup, pod: jobPod(t), pairs: []string{"container-name", "sidecar"},
			want: "Failed setup=Completed(0)+ sidecar=initContainerError(1)initContainer reported errors main=PodInitializing 2=PodInitializing"},
		"no init containers": {stage: setup, pod: plainPod(t), want: "Failed main=PodInitializing"},
		"bad exit code":      {stage: main, pod: plainPod(t), pairs: []string{"exit-code", "one"}, wantError: `/exit-code is "one"`},
		"unknown container":  {stage: setup, pod: jobPod(t), pairs: []string{"container-name", "main"}, wantError: "one of the init containers [setup sidecar]"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlayer(t, "fast", "chaos")
			steer(tc.pod, tc.stage, tc.pairs...)
			if tc.stage == main {
				p.play(tc.pod, "pod-ready")
				p.addresses.podIPs = []string{"10.9.9.9"}
			}
			_, err := p.try(tc.pod, tc.stage)
			if tc.wantError != "" {
				testutil.WantError(t, err, tc.wantError)
				return
			}
			testutil.NoError(t, err)
			equal(t, "status", summary(tc.pod), tc.want)
			equal(t, "address", tc.pod.Status.PodIP, "10.0.0.1")
			p.rests(tc.pod)
		})
	}
}

func TestSteering(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	for set, weight := range map[string]int64{"pod/general": 1, "chaos": 10000} {
		for _, s := range newPlayer(t, set).stages {
			bound := map[string]time.Duration{"pod/general": 5 * time.Second, "chaos": time.Second}[set]
			steeredBound := 3 * time.Minute
			if s.Name == "pod-delete" {
				bound, steeredBound = time.Hour, time.Hour
			}
			pod := plainPod(t)
			pod.DeletionTimestamp = new(metav1.NewTime(now.Add(time.Hour)))
			check := func(wantWeight int64, wantDelay ...time.Duration) {
				object, err := stage.NewObject(pod)
				testutil.NoError(t, err)
				got, err := s.Weight(object)
				testutil.NoError(t, err)
				equal(t, s.Name+"'s weight", got, wantWeight)
				shortest, longest, err := s.Delay(object, now)
				testutil.NoError(t, err)
				equal(t, s.Name+"'s delay", []time.Duration{shortest, longest}, wantDelay)
			}
			check(weight, time.Second, bound)
			steer(pod, s.Name, "weight", "7", "delay", "2m", "jitter-delay", "3m")
			check(7, 2*time.Minute, steeredBound)
		}
	}
}
