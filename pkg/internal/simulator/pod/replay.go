package pod

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

const (
	// wakeKey is the key in exactTimes of the last step's wake.
	wakeKey = "wake"
	// timerSlack is how late a step may be and still count as on time.
	timerSlack = time.Second
	// maxReplayedSteps is about ten days of a crash loop.
	maxReplayedSteps = 10_000
)

// nextWithDeadline is next for a pod with activeDeadlineSeconds, whose outcome depends
// on the order of events. If steps were missed, as in a stopped cluster or an outage,
// it replays them at the times when they were due, and returns them as one step.
func nextWithDeadline(pod *corev1.Pod, inputs inputs, now time.Time) step {
	var events []event
	if at, missed := firstMissedStep(pod, inputs, now); missed {
		past, until := *pod, now
		if pod.DeletionTimestamp != nil {
			past.DeletionTimestamp, until = nil, earlier(now, deletedAt(pod))
		}
		for steps := 0; steps < maxReplayedSteps && !at.IsZero() && at.Before(until); steps++ {
			replayed := stepAt(&past, inputs, at)
			if equality.Semantic.DeepEqual(&replayed.status, &past.Status) {
				at = replayed.wake
			}
			past.Status, inputs.memory = replayed.status, replayed.memory
			for _, one := range replayed.events {
				if !slices.Contains(events, one) {
					events = append(events, one)
				}
			}
		}
		past.DeletionTimestamp = pod.DeletionTimestamp
		pod = &past
	}
	last := stepAt(pod, inputs, now)
	last.events = append(events, last.events...)
	if !last.wake.IsZero() {
		if last.exactTimes == nil {
			last.exactTimes = exactTimes{}
		}
		last.exactTimes[wakeKey] = last.wake
	}
	return last
}

// firstMissedStep returns the time from which to replay, if the simulator is late.
func firstMissedStep(pod *corev1.Pod, inputs inputs, now time.Time) (at time.Time, missed bool) {
	if pod.Status.StartTime == nil || finished(pod) || inputs.down || inputs.networkDown != "" || wasBlocked(pod) {
		return at, false
	}
	at, known := inputs.exactTimes[wakeKey]
	if !known {
		// A fault's start time is not recorded.
		if len(inputs.faults) > 0 {
			return at, false
		}
		at = lastChange(pod)
	}
	deadline := pod.Status.StartTime.Add(seconds(*pod.Spec.ActiveDeadlineSeconds))
	return at, now.Sub(at) > timerSlack || at.Before(deadline) && !now.Before(deadline)
}

// wasBlocked reports whether the pod last waited for something other than a delay. It is not known when that wait ended.
func wasBlocked(pod *corev1.Pod) bool {
	for c := range containers(pod, &pod.Status) {
		if c.listed() && c.State.Waiting != nil && !slices.Contains([]string{reasonCreating, reasonInitializing, reasonCrashLoop}, c.State.Waiting.Reason) {
			return true
		}
	}
	sandbox := findCondition(&pod.Status, corev1.PodReadyToStartContainers)
	return pod.Status.PodIP == "" || sandbox != nil && sandbox.Status != corev1.ConditionTrue
}

// lastChange is the latest time at which the pod got its sandbox, or a container started or ended.
func lastChange(pod *corev1.Pod) time.Time {
	times := []time.Time{pod.Status.StartTime.Time, kubestatus.PodCondition(pod, corev1.PodReadyToStartContainers).LastTransitionTime.Time}
	for c := range containers(pod, &pod.Status) {
		switch {
		case c.running():
			times = append(times, c.State.Running.StartedAt.Time)
		case c.hasRun() && c.lastExit() != nil:
			times = append(times, c.lastExit().FinishedAt.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
