package kubelet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/command"
)

// run is one execution of a container, from its start to its exit.
type run struct {
	container string
	// image is empty for an earlier run, as a status names only the latest image.
	image string
	// restarts counts the runs before it.
	restarts int32
	started  time.Time
	// end is nil while it runs.
	end *corev1.ContainerStateTerminated
}

func statusOf(pod *corev1.Pod, container string) (corev1.ContainerStatus, bool) {
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		if status.Name == container {
			return status, true
		}
	}
	return corev1.ContainerStatus{}, false
}

// runsOf returns the runs that a status tells of, the latest first.
func runsOf(status corev1.ContainerStatus) []run {
	var runs []run
	add := func(image string, started time.Time, end *corev1.ContainerStateTerminated) {
		runs = append(runs, run{
			container: status.Name, image: image, started: started, end: end,
			restarts: max(status.RestartCount-int32(len(runs)), 0),
		})
	}
	if running := status.State.Running; running != nil {
		add(status.Image, running.StartedAt.Time, nil)
	}
	// A container that was ended before it started has no start.
	if end := status.State.Terminated; end != nil && !end.StartedAt.IsZero() {
		add(status.Image, end.StartedAt.Time, end)
	}
	if end := status.LastTerminationState.Terminated; end != nil && !end.StartedAt.IsZero() {
		add("", end.StartedAt.Time, end)
	}
	return runs
}

// chooseRun picks the run that a kubelet would, or fails with a kubelet's message, which clients match.
func chooseRun(pod *corev1.Pod, container string, previous bool) (run, error) {
	subject := fmt.Sprintf("container %q in pod %q", container, pod.Name)
	status, found := statusOf(pod, container)
	runs := runsOf(status)
	switch last := status.LastTerminationState.Terminated; {
	case !found:
		return run{}, fmt.Errorf("%s is not available", subject)
	case previous && (last == nil || last.StartedAt.IsZero()):
		return run{}, fmt.Errorf("previous terminated %s not found", subject)
	case previous:
		return runs[len(runs)-1], nil
	case len(runs) > 0:
		return runs[0], nil
	case status.State.Terminated != nil:
		return run{}, fmt.Errorf("%s is terminated", subject)
	case status.State.Waiting == nil:
		return run{}, fmt.Errorf("%s is waiting to start - no logs yet", subject)
	}
	reason := status.State.Waiting.Reason
	explained := map[string]string{"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}
	return run{}, fmt.Errorf("%s is waiting to start: %s", subject, cmp.Or(explained[reason], reason))
}

// in returns the run as a later status of its pod shows it, or false if that no longer has it.
func (r run) in(pod *corev1.Pod) (run, bool) {
	status, _ := statusOf(pod, r.container)
	for _, later := range runsOf(status) {
		if later.restarts == r.restarts && later.started.Equal(r.started) {
			r.end = later.end
			return r, true
		}
	}
	return r, false
}

// entry is a line of a log.
type entry struct {
	at   time.Time
	text string
}

// history is the log of a run that has no text of its own.
func (r run) history() []entry {
	var from string
	if r.image != "" {
		from = " from image " + r.image
	}
	text := fmt.Sprintf("Simulated container %s started%s", r.container, from)
	if r.restarts > 0 {
		text = fmt.Sprintf("Simulated container %s restarted%s (restart %d)", r.container, from, r.restarts)
	}
	entries := []entry{{r.started, text}}
	if r.end != nil {
		text = fmt.Sprintf("Simulated container %s exited with code %d", r.container, r.end.ExitCode)
		if r.end.Reason != "" {
			text += " (" + r.end.Reason + ")"
		}
		entries = append(entries, entry{r.end.FinishedAt.Time, text})
	}
	return entries
}

// output returns the lines that are due, and the time of the next line, if there is one.
func (r run) output(lines []command.Line, now time.Time) (entries []entry, next time.Time) {
	for _, line := range lines {
		at := r.started.Add(line.After)
		// The API's times hold whole seconds, so the run went on for up to one more.
		if r.end != nil && !at.Before(r.end.FinishedAt.Add(time.Second)) {
			break
		}
		if r.end == nil && at.After(now) {
			return entries, at
		}
		entries = append(entries, entry{at, line.Text})
	}
	return entries, time.Time{}
}
