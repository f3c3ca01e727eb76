package pod

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
)

const (
	job       = "metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job}]}\nspec: {restartPolicy: Never}"
	onFailure = "spec: {restartPolicy: OnFailure}"
	never     = "spec: {restartPolicy: Never}"
	withInit  = "spec: {initContainers: [{name: init}, {name: sidecar, restartPolicy: Always}]}"
	withGate  = "spec: {readinessGates: [{conditionType: Gate}]}"
	// These edits are made 20s after the start.
	deleted  = `metadata: {deletionTimestamp: "2030-01-01T00:00:50Z", deletionGracePeriodSeconds: 30}`
	newImage = "spec: {containers: [{name: app, image: 'app:2'}]}"
)

func TestLifecycle(t *testing.T) {
	const up = "0s Running running+ Ready"
	for _, test := range []struct {
		name string
		pod  []string
		// edit is made after 20s, and the test ends after a minute.
		edit     string
		want     []string
		warnings string
	}{
		{name: "a start is one write", pod: []string{withInit}, want: []string{"0s Running Completed0+ running+ running+ Ready"}},
		{name: "a Job's pod completes with its sidecar", pod: []string{job, withInit}, want: []string{
			"0s Running Completed0+ running+ running+ Ready", "0s Succeeded Completed0+ Error143 Completed0",
		}},
		{name: "another group's Job's runs on", pod: []string{`metadata: {ownerReferences: [{apiVersion: batch.example/v1, kind: Job}]}`}, want: []string{up}},
		{name: "delays add up", pod: []string{never, withInit, annotated("run-time.init: 2s", "start-delay: 1500ms", "readiness-delay.app: 3s", "run-time: 10s")}, want: []string{
			"0s Pending running PodInitializing PodInitializing", "2s Pending Completed0+ running+ PodInitializing",
			"3.5s Running Completed0+ running+ running", "6.5s Running Completed0+ running+ running+ Ready", "13.5s Succeeded Completed0+ Error143 Completed0",
		}},
		{name: "a failure is final under Never", pod: []string{job, annotated("exit-reason: OOMKilled")}, want: []string{"0s Running running", "0s Failed OOMKilled137"}},
		{name: "a failure backs off under OnFailure", pod: []string{job, onFailure, annotated(`exit-code: "3"`)}, warnings: "BackOff BackOff BackOff", want: []string{
			"0s Running running", "0s Running Error3", "0s Running running#1", "0s Running Error3#1", "0s Running CrashLoopBackOff#1",
			"10s Running running#2", "10s Running Error3#2", "10s Running CrashLoopBackOff#2",
			"30s Running running#3", "30s Running Error3#3", "30s Running CrashLoopBackOff#3",
		}},
		{name: "a container's own policy wins", pod: []string{"spec: {containers: [{name: app, restartPolicy: Never}]}", annotated("run-time: 1s")}, want: []string{up, "1s Succeeded Completed0"}},
		{name: "a failed init container fails the pod", pod: []string{never, withInit, annotated(`exit-code.init: "1"`)}, want: []string{"0s Failed Error1 PodInitializing PodInitializing"}},
		{name: "a command knows the pod's address from the start", want: []string{"0s Pending running PodInitializing", "2s Failed Error4 PodInitializing"}, pod: []string{
			never, annotated(`follow-commands: "true"`),
			`spec: {initContainers: [{name: init, command: [sh, -c, 'test $IP = 10.0.0.1 && sleep 2; exit 4'], env: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]}]}`,
		}},
		{name: "a fixed init container lets the pod start", pod: []string{withInit, annotated(`exit-code.init: "1"`)}, edit: annotated(`exit-code.init: "0"`), warnings: "BackOff BackOff", want: []string{
			"0s Pending Error1 PodInitializing PodInitializing", "0s Pending Error1#1 PodInitializing PodInitializing", "0s Pending CrashLoopBackOff#1 PodInitializing PodInitializing",
			"10s Pending Error1#2 PodInitializing PodInitializing", "10s Pending CrashLoopBackOff#2 PodInitializing PodInitializing", "30s Running Completed0+#3 running+ running+ Ready",
		}},
		{name: "a pull fails until it is fixed", pod: []string{annotated(`image-pull-failure: "true"`)}, edit: annotated(`image-pull-failure: "false"`), warnings: "Failed Failed Failed Failed Failed Failed", want: []string{
			"0s Pending ErrImagePull", "0s Pending ImagePullBackOff", "10s Pending ErrImagePull", "10s Pending ImagePullBackOff", "20s Running running+ Ready",
		}},
		{name: "never ready", pod: []string{annotated(`never-ready: "true"`)}, warnings: "Unhealthy", want: []string{"0s Running running"}},
		{name: "a gate opens", pod: []string{withGate}, edit: `status: {conditions: [{type: Gate, status: "True"}]}`, want: []string{"0s Running running+", "20s Running running+ Ready"}},
		{name: "a gate closes", pod: []string{withGate, `status: {conditions: [{type: Gate, status: "True"}]}`}, edit: `status: {conditions: [{type: Gate, status: "False"}]}`, want: []string{up, "20s Running running+"}},
		{name: "a new image restarts even under Never", pod: []string{never}, edit: newImage, want: []string{up, "20s Running running+#1 Ready"}},
		{name: "an ephemeral container starts", edit: "spec: {ephemeralContainers: [{name: debug}]}", want: []string{up, "20s Running running+ running Ready"}},
		{name: "a deadline is shortened", pod: []string{"spec: {activeDeadlineSeconds: 1000}"}, edit: "spec: {activeDeadlineSeconds: 25}", want: []string{
			up, "20s Running running+ Ready", "25s FailedDeadlineExceeded Error143",
		}},
		{name: "deletion", edit: deleted, want: []string{up, "20s Failed Error143"}},
		{name: "deletion before the start", pod: []string{annotated("start-delay: forever")}, edit: deleted, want: []string{"0s Pending ContainerCreating", "20s Failed ContainerStatusUnknown137"}},
		{name: "sidecars stop last", pod: []string{withInit, annotated("shutdown-time: 4s")}, edit: deleted, want: []string{
			"0s Running Completed0+ running+ running+ Ready", "28s Failed Completed0+ Error143 Error143",
		}},
		{name: "the grace period ends a shutdown", pod: []string{annotated("shutdown-time: forever")}, edit: deleted, want: []string{up, "50s Failed Error137"}},
		{name: "another writer ends the pod", edit: "status: {phase: Failed}", want: []string{up, "20s Failed Error143"}},
		{name: "another writer ended it before the start", pod: []string{"status: {phase: Failed}"}},
		{name: "the end of a fault ends the back-off", edit: annotated("fault.oom: 5s"), warnings: "BackOff", want: []string{
			up, "20s Running OOMKilled137", "20s Running running#1", "20s Running OOMKilled137#1", "20s Running CrashLoopBackOff#1", "25s Running running+#2 Ready",
		}},
		{name: "not ready for a while", edit: annotated("fault.not-ready: 5s"), warnings: "Unhealthy", want: []string{up, "20s Running running", "25s Running running+ Ready"}},
		{name: "a resize needs no restart", edit: "spec: {containers: [{name: app, resources: {requests: {cpu: 2}}}]}", want: []string{up, "20s Running running+ Ready", "20s Running running+ Ready"}},
		{
			name: "unless its policy says so", want: []string{up, "20s Running running+ Ready", "20s Running running+#1 Ready"},
			edit: "spec: {containers: [{name: app, resources: {requests: {cpu: 2}}, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			k := &kubelet{pod: parse(t, test.pod...), inputs: inputs{sandbox: granted}, now: epoch}
			k.runUntil(t, 20*time.Second)
			k.edit(t, test.edit)
			k.runUntil(t, time.Minute)
			if diff := cmp.Diff(test.want, k.writes); diff != "" {
				t.Errorf("writes (-want +got):\n%s", diff)
			}
			if got := strings.Join(k.warnings, " "); got != test.warnings {
				t.Errorf("warnings %q, want %q", got, test.warnings)
			}
		})
	}
}

func TestConditions(t *testing.T) {
	const noSandbox = "PodReadyToStartContainers=False(PodSandboxNotReady) "
	for _, test := range []struct {
		name    string
		pod     []string
		sandbox sandbox
		want    string
	}{
		{"running", []string{withInit}, granted, ""},
		{"another's survives", []string{`status: {conditions: [{type: Other, status: "False"}]}`}, granted, "Other=False() "},
		{"gate unset", []string{withGate}, granted, "Ready=False(ReadinessGatesNotReady) "},
		{"completed", []string{job}, granted, noSandbox + "Initialized=True(PodCompleted) Ready=False(PodCompleted) ContainersReady=False(PodCompleted) "},
		{
			"no address", []string{withInit}, sandbox{problem: cause{"FailedCreatePodSandBox", "no address"}},
			noSandbox + "Initialized=False(ContainersNotInitialized) Ready=False(ContainersNotReady) ContainersReady=False(ContainersNotReady) ",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			k := &kubelet{pod: parse(t, test.pod...), inputs: inputs{sandbox: test.sandbox}, now: epoch}
			k.runUntil(t, time.Minute)
			got := ""
			for _, c := range k.pod.Status.Conditions {
				if c.Status != corev1.ConditionTrue || c.Reason != "" {
					got += fmt.Sprintf("%s=%s(%s) ", c.Type, c.Status, c.Reason)
				}
			}
			if got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestBackOffDoublesUpToFiveMinutes(t *testing.T) {
	k := &kubelet{pod: parse(t, annotated(`exit-code: "1"`)), inputs: inputs{sandbox: granted}, now: epoch}
	k.runUntil(t, 16*time.Minute)
	var starts []string
	for _, write := range k.writes {
		if at, _, found := strings.Cut(write, " Running running"); found {
			starts = append(starts, at)
		}
	}
	if got, want := strings.Join(starts, " "), "0s 0s 10s 30s 1m10s 2m30s 5m10s 10m10s 15m10s"; got != want {
		t.Errorf("starts at %s, want %s", got, want)
	}
}

func TestRebootRestartsOnce(t *testing.T) {
	k := &kubelet{pod: parse(t, withInit), inputs: inputs{sandbox: granted}, now: epoch}
	k.runUntil(t, time.Second)
	k.inputs.boot, k.inputs.networkDown = "second", "rebooting"
	k.runUntil(t, 5*time.Second)
	k.inputs.networkDown = ""
	k.runUntil(t, time.Hour)
	if got, want := strings.Join(k.writes[1:], "; "), "1s Running Completed0+ Unknown255 Unknown255; 5s Running Completed0+#1 running+#1 running+#1 Ready"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSimulatorRestartMovesDeadlinesByUnderASecond(t *testing.T) {
	for forget, want := range map[bool]string{false: "10.9s Succeeded Completed0", true: "10s Succeeded Completed0"} {
		k := &kubelet{pod: parse(t, job, annotated("run-time: 10s")), inputs: inputs{sandbox: granted}, now: epoch.Add(900 * time.Millisecond)}
		k.runUntil(t, 5*time.Second)
		if forget {
			k.inputs.exactTimes = nil
		}
		k.runUntil(t, time.Minute)
		if got := k.writes[len(k.writes)-1]; got != want {
			t.Errorf("restarted=%t: got %s, want %s", forget, got, want)
		}
	}
}

func BenchmarkStart(b *testing.B) {
	pod, w := parse(b), inputs{sandbox: granted}
	for b.Loop() {
		w.behavior, _ = behavior.For(pod, behavior.Rules{}, behavior.Defaults{})
		next(pod, w, epoch)
	}
}
