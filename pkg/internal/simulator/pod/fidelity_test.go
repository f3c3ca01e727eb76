package pod

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
)

// test/fidelity compares with the kubelet. These tests cover the exact times, and the versions, that it cannot.
func TestTimesOfAKubelet(t *testing.T) {
	const (
		up     = "0s Running running+ Ready"
		probed = "spec: {containers: [{name: app, readinessProbe: {initialDelaySeconds: 5, periodSeconds: 4, successThreshold: 2, failureThreshold: 3}}]}"
		rule   = "spec: {containers: [{name: app, restartPolicy: Never, restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [1]}}]}]}"
	)
	timed := annotated(`probe-timing: "true"`)
	for _, test := range []struct {
		name   string
		inputs inputs
		pod    []string
		// edit is made after 20s, and the test ends after a minute.
		edit string
		want []string
	}{
		{name: "probes pass at once by default", pod: []string{probed}, want: []string{up}},
		{name: "or by their delay, period and thresholds", pod: []string{probed, timed}, edit: annotated("fault.not-ready: 15s"), want: []string{
			"0s Running running", "12s Running running+ Ready", "28s Running running", "40s Running running+ Ready",
		}},
		{name: "a startup probe waits a period", pod: []string{"spec: {containers: [{name: app, startupProbe: {periodSeconds: 10}}]}", timed}, want: []string{
			"0s Running running", "10s Running running+ Ready",
		}},
		{name: "strict goes through each status", inputs: inputs{strict: true}, pod: []string{job, withInit}, want: []string{
			"0s Pending PodInitializing PodInitializing PodInitializing", "0s Pending running PodInitializing PodInitializing",
			"0s Pending Completed0+ PodInitializing PodInitializing", "0s Pending Completed0+ running+ PodInitializing",
			"0s Running Completed0+ running+ running+ Ready", "0s Running Completed0+ running+ Completed0", "0s Succeeded Completed0+ Error143 Completed0",
		}},
		{name: "preStop and the shutdown add up", edit: deleted, want: []string{up, "32s Failed Error143"},
			pod: []string{"spec: {containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 7}}}}]}", annotated("shutdown-time: 5s")}},
		{name: "two seconds follow a preStop that takes the grace period", edit: deleted, want: []string{up, "52s Failed Error137"},
			pod: []string{"spec: {containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 99}}}}]}", annotated("shutdown-time: 5s")}},
		{name: "a kubelet of 1.29 has no sleep hook", inputs: inputs{version: 29}, edit: deleted, want: []string{up, "20s Failed Error143"},
			pod: []string{"spec: {containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 7}}}}]}"}},
		{name: "all containers restart once a second at most", pod: []string{rule, annotated("run-time: 25s", `exit-code: "1"`)}, want: []string{
			up, "25s Running Error1", "25s Running RestartingAllContainers#1", "26s Running running+#1 Ready",
			"51s Running Error1#1", "51s Running RestartingAllContainers#2", "52s Running running+#2 Ready",
		}},
		{name: "a kubelet of 1.35 ignores that rule", inputs: inputs{version: 35}, pod: []string{rule, annotated("run-time: 25s", `exit-code: "1"`)}, want: []string{up, "25s Failed Error1"}},
		{name: "one of 1.34 ignores a container's policy", inputs: inputs{version: 34}, want: []string{up, "40s Failed Error1"},
			pod: []string{never, "spec: {containers: [{name: app, restartPolicy: Always}]}", annotated("run-time: 40s", `exit-code: "1"`)}},
		{name: "but makes no restart that the API server would refuse", inputs: inputs{version: 34}, want: []string{up, "40s Failed Error1"},
			pod: []string{rule, annotated("run-time: 40s", `exit-code: "1"`)}},
	} {
		t.Run(test.name, func(t *testing.T) {
			k := &kubelet{pod: parse(t, test.pod...), inputs: test.inputs, now: epoch}
			k.inputs.sandbox = granted
			k.runUntil(t, 20*time.Second)
			k.edit(t, test.edit)
			k.runUntil(t, time.Minute)
			if diff := cmp.Diff(test.want, k.writes); diff != "" {
				t.Errorf("writes (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnOldKubeletReportsOnlyItsOwnFields(t *testing.T) {
	for version, want := range map[kubeletversion.Minor]string{
		28: "", 30: "hostIPs sandbox", 32: "hostIPs sandbox mounts", 33: "hostIPs sandbox mounts resources",
		35: "hostIPs sandbox mounts resources generation", 36: "hostIPs sandbox mounts resources generation totals",
	} {
		k := &kubelet{pod: parse(t, "spec: {containers: [{name: app, volumeMounts: [{name: data}]}]}"), inputs: inputs{sandbox: granted, version: version}, now: epoch}
		k.runUntil(t, time.Minute)
		status, app := k.pod.Status, k.pod.Status.ContainerStatuses[0]
		var shown []string
		for i, has := range []bool{status.HostIPs != nil, len(status.Conditions) == 5, app.VolumeMounts != nil, app.Resources != nil, status.ObservedGeneration > 0, status.Resources != nil} {
			if has {
				shown = append(shown, []string{"hostIPs", "sandbox", "mounts", "resources", "generation", "totals"}[i])
			}
		}
		if got := strings.Join(shown, " "); got != want || len(k.writes) != 1 {
			t.Errorf("1.%d shows %q in %q, want %q in one write", version, got, k.writes, want)
		}
	}
}

func TestAFailedPullIsTriedAgainWithBackoff(t *testing.T) {
	k := &kubelet{pod: parse(t, annotated(`image-pull-failure: "true"`)), inputs: inputs{sandbox: granted}, now: epoch}
	k.runUntil(t, 16*time.Minute)
	var tries []string
	for _, write := range k.writes {
		if at, found := strings.CutSuffix(write, " Pending ErrImagePull"); found {
			tries = append(tries, at)
		}
	}
	if got, want := strings.Join(tries, " "), "0s 10s 30s 1m10s 2m30s 5m10s 10m10s 15m10s"; got != want {
		t.Errorf("tries at %s, want %s", got, want)
	}
}

// The API server accepts any mix of states, with any id.
func TestNoStatusOfAnotherWriterStopsTheMachine(t *testing.T) {
	states := []string{"waiting: {reason: CrashLoopBackOff},", "running: {},", "terminated: {exitCode: 1},"}
	mix := func(bits int) (text string) {
		for i, state := range states {
			text += strings.Repeat(state, bits>>i&1)
		}
		return text
	}
	for bits := range 1 << 6 {
		for _, id := range []string{"", "other://1", idScheme + "1"} {
			entry := fmt.Sprintf("[{name: %%s, containerID: '%s', state: {%s}, lastState: {%s}}]", id, mix(bits), mix(bits>>3))
			status := "status: {containerStatuses: " + fmt.Sprintf(entry, "app") + ", initContainerStatuses: " + fmt.Sprintf(entry, "init") + "}"
			for _, edit := range []string{"", deleted, "status: {phase: Failed}", "spec: {activeDeadlineSeconds: 1}\nstatus: {podIP: 10.0.0.1, startTime: '2029-01-01T00:00:00Z'}"} {
				for _, node := range []inputs{{}, {boot: "second", bootedAt: epoch.Unix(), strict: true}} {
					k := &kubelet{pod: parse(t, withInit, status, edit), inputs: node, now: epoch}
					k.inputs.sandbox = granted
					node.awaitsRestart(k.pod)
					k.runUntil(t, time.Minute)
					if edit == deleted && !finished(k.pod) {
						t.Errorf("%s: the deleted pod is %s", status, show(k.pod.Status))
					}
				}
			}
		}
	}
}

func TestAPodThatRestartedAfterARebootHasItsSandbox(t *testing.T) {
	k := &kubelet{pod: parse(t, never), inputs: inputs{sandbox: granted, boot: "second"}, now: epoch}
	k.runUntil(t, time.Second)
	// Format 1 left the condition's time before the reboot.
	k.inputs.bootedAt = epoch.Unix() + 1
	if !k.inputs.hasSandbox(k.pod) {
		t.Errorf("%s has no sandbox", show(k.pod.Status))
	}
}
