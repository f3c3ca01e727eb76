package pod

import (
	"cmp"
	"testing"
	"time"
)

func TestTheEarlierOfTwoMissedEventsWins(t *testing.T) {
	const (
		deadline     = "spec: {activeDeadlineSeconds: 8}"
		initOnly     = "spec: {initContainers: [{name: init}]}"
		deletedAtSix = `metadata: {deletionTimestamp: "2030-01-01T00:00:36Z", deletionGracePeriodSeconds: 30}`
	)
	for _, test := range []struct {
		name string
		pod  []string
		// No step is made from 1s until resume. edit and the reboot, at 6s, come in between.
		resume time.Duration
		edit   string
		reboot bool
		want   string
	}{
		{name: "end, then deadline", pod: []string{deadline, annotated("run-time: 3s")}, want: "Succeeded Completed0"},
		{name: "failure, then deadline", pod: []string{deadline, annotated("run-time: 3s", `exit-code: "2"`)}, want: "Failed Error2"},
		{name: "deadline, then end", pod: []string{deadline, annotated("run-time: 9s")}, want: "FailedDeadlineExceeded Error143"},
		{name: "init and end, then deadline", pod: []string{deadline, initOnly, annotated("run-time.init: 3s", "run-time: 3s")}, want: "Succeeded Completed0+ Completed0"},
		{name: "the same, resumed before the deadline", pod: []string{deadline, initOnly, annotated("run-time.init: 3s", "run-time: 3s")}, resume: 7 * time.Second, want: "Succeeded Completed0+ Completed0"},
		{name: "init, deadline, then end", pod: []string{deadline, initOnly, annotated("run-time.init: 5s", "run-time: 5s")}, want: "FailedDeadlineExceeded Completed0+ Error143"},
		{name: "start and end, then deadline", pod: []string{deadline, annotated("start-delay: 2s", "run-time: 3s")}, want: "Succeeded Completed0"},
		{name: "restarts, then deadline", pod: []string{deadline, onFailure, annotated("run-time: 3s", `exit-code: "2"`)}, want: "FailedDeadlineExceeded ContainerStatusUnknown137#1"},
		{name: "end, then deletion", pod: []string{annotated("run-time: 3s")}, edit: deletedAtSix, want: "Succeeded Completed0"},
		{name: "deletion, then end", pod: []string{annotated("run-time: 7s")}, edit: deletedAtSix, want: "Failed Error143"},
		{name: "end during a shutdown", pod: []string{annotated("run-time: 7s", "shutdown-time: 4s")}, edit: deletedAtSix, want: "Succeeded Completed0"},
		{name: "deadline, then deletion", pod: []string{"spec: {activeDeadlineSeconds: 4}", annotated("run-time: 5s")}, edit: deletedAtSix, want: "FailedDeadlineExceeded Error143"},
		{name: "deletion, then deadline", pod: []string{deadline, annotated("run-time: 7s")}, edit: deletedAtSix, want: "Failed Error143"},
		{name: "end, then reboot", pod: []string{annotated("run-time: 3s")}, reboot: true, want: "Succeeded Completed0"},
		{name: "reboot, then end", pod: []string{annotated("run-time: 7s")}, reboot: true, want: "Failed Unknown255"},
		{name: "end, then fault", pod: []string{annotated("run-time: 3s")}, edit: annotated(`fault.crash: "true"`), want: "Succeeded Completed0"},
	} {
		// A stopped simulator loses its memory, and one whose node is in an outage does not.
		for _, restarted := range []bool{true, false} {
			k := &kubelet{pod: parse(t, append([]string{job}, test.pod...)...), inputs: inputs{sandbox: granted}, now: epoch}
			k.runUntil(t, time.Second)
			if restarted {
				k.inputs.exactTimes = nil
			}
			if test.reboot {
				k.inputs.boot, k.inputs.bootedAt = "second", epoch.Unix()+6
			}
			k.edit(t, test.edit)
			k.now = epoch.Add(cmp.Or(test.resume, 20*time.Second))
			k.runUntil(t, time.Minute)
			if got := show(k.pod.Status); got != test.want {
				t.Errorf("%s, restarted=%t: got %s, want %s", test.name, restarted, got, test.want)
			}
		}
	}
}

func TestAnEditIsNotBackdated(t *testing.T) {
	k := &kubelet{pod: parse(t, job, "spec: {activeDeadlineSeconds: 8}", annotated("start-delay: forever", "run-time: 3s")), inputs: inputs{sandbox: granted}, now: epoch}
	k.runUntil(t, 7*time.Second)
	k.edit(t, annotated("start-delay: 0s"))
	k.runUntil(t, time.Minute)
	if got, want := show(k.pod.Status), "FailedDeadlineExceeded Error143"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
