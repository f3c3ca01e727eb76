package recording

import (
	"cmp"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/workload"
)

// podLife follows one pod's states to find its run.
type podLife struct {
	name    workload.Name
	created time.Duration
	// seenRunning is when the recorder first saw it run, if it has started.
	seenRunning    time.Duration
	started, ended bool
	// startedAt is the containers' own first start, unless that was before the recording's.
	startedAt   time.Time
	startedLong bool
	run         workload.Run
}

func (p *podLife) compare(other *podLife) int {
	return cmp.Or(cmp.Compare(p.created, other.created), cmp.Compare(p.name.Namespace, other.name.Namespace), cmp.Compare(p.name.Name, other.name.Name))
}

// observe returns the pod's run if this state ends it.
func (p *podLife) observe(s state) (workload.Run, bool) {
	var status corev1.PodStatus
	if fields, _ := s.object.Object["status"].(map[string]any); !p.ended {
		// Without the details, the times of the states have to do.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status)
	}
	finished := status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed
	deleting := s.deleted || s.object.GetDeletionTimestamp() != nil
	if p.ended = p.ended || s.first && (finished || deleting); p.ended {
		return workload.Run{}, false
	}
	if !p.started && (finished || status.Phase == corev1.PodRunning) {
		p.started, p.seenRunning, p.startedLong = true, s.at, s.first
		p.run.Index = s.object.GetAnnotations()[batchv1.JobCompletionIndexAnnotation]
		if !s.first {
			p.run.InitContainers = initTimes(status)
		}
	}
	finishedAt, failure := p.readContainers(status)
	switch {
	case !finished && !deleting:
		return workload.Run{}, false
	// A pod has a reason if its node has ended it, as in an eviction.
	case status.Phase != corev1.PodSucceeded && (deleting || status.Reason != ""):
		return p.end(s.at, workload.Interrupted)
	case status.Phase == corev1.PodFailed:
		p.run.ExitCode, p.run.OOMKilled = cmp.Or(failure.ExitCode&0xff, 1), failure.Reason == "OOMKilled"
	}
	run, ended := p.end(s.at, workload.Finished)
	// These times do not depend on how soon the recorder heard of them.
	if !p.startedLong && !p.startedAt.IsZero() && !finishedAt.Before(p.startedAt) {
		run.Length = finishedAt.Sub(p.startedAt).Round(time.Second)
	}
	return run, ended
}

// readContainers notes the earliest start, and returns the latest end and the first failure.
func (p *podLife) readContainers(status corev1.PodStatus) (finishedAt time.Time, failure corev1.ContainerStateTerminated) {
	for _, container := range status.ContainerStatuses {
		var startedAt time.Time
		if running := container.State.Running; running != nil {
			startedAt = running.StartedAt.Time
		} else if terminated := container.State.Terminated; terminated != nil {
			if startedAt = terminated.StartedAt.Time; terminated.FinishedAt.After(finishedAt) {
				finishedAt = terminated.FinishedAt.Time
			}
			if failure.ExitCode == 0 {
				failure = *terminated
			}
		}
		// A container that could not be started has the time 1970.
		if startedAt.Unix() > 0 && (p.startedAt.IsZero() || startedAt.Before(p.startedAt)) {
			p.startedAt = startedAt
		}
	}
	return finishedAt, failure
}

func initTimes(status corev1.PodStatus) map[string]time.Duration {
	times := map[string]time.Duration{}
	for _, container := range status.InitContainerStatuses {
		// One that ends after the others have started is a sidecar.
		if run := container.State.Terminated; run != nil && status.Phase == corev1.PodRunning && run.StartedAt.Unix() > 0 && run.FinishedAt.After(run.StartedAt.Time) {
			times[container.Name] = run.FinishedAt.Sub(run.StartedAt.Time).Round(time.Second)
		}
	}
	return times
}

// end returns the run of a pod that has started, and only once.
func (p *podLife) end(at time.Duration, outcome workload.Outcome) (workload.Run, bool) {
	hasRun := p.started && !p.ended
	p.ended, p.run.At, p.run.Length, p.run.Outcome = true, p.created, (at - p.seenRunning).Round(time.Second), outcome
	return p.run, hasRun
}
