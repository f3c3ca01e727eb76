package readiness

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// finding is one object's cause. Equal reasons and summaries make a group.
type finding struct {
	reason           Reason
	summary, message string
}

var notObserved = finding{reason: NotObserved, summary: "the controller has not acted on the latest change"}

type groupKey struct {
	reason        Reason
	kind, summary string
}

// judge finds out why workloads are not done. It is the expensive part of a verdict.
type judge struct {
	*survey
	readyNodes int
	claims     map[types.NamespacedName]*corev1.PersistentVolumeClaim
	// warnings holds each object's warning events, newest first.
	warnings map[types.UID][]*corev1.Event
	// schedulerSummaries caches the summary of each scheduler message, which thousands of pods share.
	schedulerSummaries map[string]string
	groups             map[groupKey]*Cause
}

// Judge changes nothing, and its result does not depend on the order of the objects.
func Judge(objects *Objects) Verdict {
	j := newJudge(objects)
	verdict := Verdict{State: j.state(), Workloads: len(j.workloads), Done: j.done, Causes: []Cause{}, Stuck: []Workload{}}
	stuck := slices.DeleteFunc(j.workloads, (*workload).complete)
	slices.SortFunc(stuck, func(a, b *workload) int {
		return cmp.Or(trueFirst(a.Failed, b.Failed), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	for _, w := range stuck {
		w.Namespace, w.Name = ui.Printable(w.Namespace), ui.Printable(w.Name)
		if !w.done {
			j.explain(w)
		}
		slices.SortFunc(w.unmet, func(a, b finding) int { return cmp.Compare(a.summary, b.summary) })
		for _, problem := range w.unmet {
			j.countOnce(w, problem)
		}
		verdict.Stuck = append(verdict.Stuck, w.Workload)
	}
	for _, cause := range j.groups {
		verdict.Causes = append(verdict.Causes, *cause)
	}
	final := func(c Cause) bool { return c.Reason == JobFailed || c.Reason == PodFailed }
	slices.SortFunc(verdict.Causes, func(a, b Cause) int {
		return cmp.Or(trueFirst(final(a), final(b)), cmp.Compare(b.Count, a.Count),
			cmp.Compare(a.Summary, b.Summary), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Reason, b.Reason))
	})
	if len(stuck) > 0 {
		verdict.Notes = j.notes()
	}
	// With no workloads at all, the headline says so.
	if verdict.Workloads > 0 && j.selectorMatchesNothing() {
		verdict.Notes = append(verdict.Notes, "no workload matches the selector")
	}
	return verdict
}

func newJudge(objects *Objects) *judge {
	j := &judge{
		survey:             newSurvey(objects),
		claims:             map[types.NamespacedName]*corev1.PersistentVolumeClaim{},
		warnings:           map[types.UID][]*corev1.Event{},
		schedulerSummaries: map[string]string{},
		groups:             map[groupKey]*Cause{},
	}
	for _, ready := range j.nodeReady {
		if ready {
			j.readyNodes++
		}
	}
	for _, claim := range objects.Claims {
		j.claims[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] = claim
	}
	for _, event := range objects.Events {
		j.warnings[event.InvolvedObject.UID] = append(j.warnings[event.InvolvedObject.UID], event)
	}
	for _, events := range j.warnings {
		// Times hold whole seconds, and a name ends in the nanosecond of the first occurrence.
		slices.SortFunc(events, func(a, b *corev1.Event) int {
			return cmp.Or(kubestatus.LastSeen(b).Compare(kubestatus.LastSeen(a)), cmp.Compare(b.Name, a.Name))
		})
	}
	return j
}

// explain gives the workload at least one cause.
func (j *judge) explain(w *workload) {
	slices.SortFunc(w.pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	var (
		lastFailed *corev1.Pod
		live       []*corev1.Pod
	)
	for _, pod := range w.pods {
		if !kubestatus.Finished(pod.Status.Phase) {
			live = append(live, pod)
		} else if pod.Status.Phase == corev1.PodFailed && (lastFailed == nil || lastFailed.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			lastFailed = pod
		}
	}
	switch {
	case w.Kind == kindPod && w.Failed:
		summary, message := failure(lastFailed)
		j.count(w, kindPod, 1, lastFailed, finding{PodFailed, "failed: " + summary, message})
		return
	case w.Failed && lastFailed != nil:
		summary, message := failure(lastFailed)
		j.count(w, w.Kind, 1, lastFailed, finding{JobFailed, w.blocker.summary, withDetail(summary, message)})
		return
	case w.blocker.reason != "":
		j.count(w, w.Kind, 1, nil, w.blocker)
		return
	}

	for _, pod := range live {
		if !j.isAvailable(pod) {
			j.count(w, kindPod, 1, pod, j.diagnose(pod))
		} else if w.Kind == kindJob {
			j.count(w, kindPod, 1, pod, finding{reason: InProgress, summary: "still running"})
		}
	}
	missing := w.needed - len(live)
	if createError := j.createError(w); missing > 0 && createError != "" {
		j.count(w, kindPod, missing, nil, finding{NotCreated, "not created: " + summarizeCreateError(createError), createError})
	}
	switch {
	case len(w.Causes) > 0:
	case w.Kind == kindPod:
		j.count(w, kindPod, 1, live[0], finding{reason: NotObserved, summary: "the kubelet has not acted on the latest change"})
	case !w.observed:
		j.count(w, w.Kind, 1, nil, notObserved)
	case missing > 0 && lastFailed != nil:
		summary, message := failure(lastFailed)
		j.count(w, w.Kind, 1, lastFailed, finding{InProgress, "replacing failed pods: " + summary, message})
	case missing > 0:
		j.count(w, kindPod, missing, nil, finding{reason: InProgress, summary: "not created yet"})
	case w.Kind == kindJob:
		j.count(w, w.Kind, 1, nil, finding{reason: InProgress, summary: "not marked complete yet"})
	default:
		j.count(w, w.Kind, 1, nil, finding{reason: InProgress, summary: "rolling out, or waiting for minReadySeconds"})
	}
}

const failedCreate = "FailedCreate"

// createError returns the latest error from creating a workload's pods, unless a pod has been created since.
func (j *judge) createError(w *workload) string {
	event := j.warning(w.uid, failedCreate)
	// These three kinds have a condition, which is removed when creates succeed again.
	if event == nil || w.Kind == kindDeployment || w.Kind == kindReplicaSet || w.Kind == kindReplicationController {
		return w.createError
	}
	if w.inOrder && len(w.Causes) > 0 || slices.ContainsFunc(w.pods, func(pod *corev1.Pod) bool { return pod.CreationTimestamp.After(kubestatus.LastSeen(event)) }) {
		return ""
	}
	return event.Message
}

// count adds objects of a workload to their group. The first one supplies the example and the message.
func (j *judge) count(w *workload, kind string, count int, example *corev1.Pod, found finding) {
	key := groupKey{found.reason, kind, found.summary}
	cause := j.groups[key]
	if cause == nil {
		cause = &Cause{Reason: found.reason, Kind: kind, Summary: shorten(found.summary, 200), Message: shorten(found.message, 1000)}
		if example != nil {
			cause.Example = ui.Printable(path.Join(example.Namespace, example.Name))
		}
		j.groups[key] = cause
	}
	cause.Count += count
	if !slices.Contains(w.Causes, cause.Summary) {
		w.Causes = append(w.Causes, cause.Summary)
		cause.Workloads = append(cause.Workloads, w.String())
	}
}

// countOnce counts a workload itself, unless it has that cause already.
func (j *judge) countOnce(w *workload, found finding) {
	if !slices.Contains(w.Causes, found.summary) {
		j.count(w, w.Kind, 1, nil, found)
	}
}

func (j *judge) notes() (notes []string) {
	if len(j.outages) > 0 {
		notes = append(notes, fmt.Sprintf("%d of %s in an outage: end it with `kwokctl fault clear node NAME`", len(j.outages), ui.Count(len(j.nodeReady), "node")))
	}
	if down := len(j.nodeReady) - j.readyNodes - len(j.outages); down > 0 {
		notes = append(notes, fmt.Sprintf("%d of %s not Ready", down, ui.Count(len(j.nodeReady), "node")))
	}
	if hidden := j.objects.Hidden; len(hidden) > 0 {
		notes = append(notes, "causes may be vague, as you may not list "+strings.Join(hidden, ", "))
	}
	return notes
}

// warning returns an object's newest warning event with one of the reasons, or nil.
func (j *judge) warning(uid types.UID, reasons ...string) *corev1.Event {
	for _, event := range j.warnings[uid] {
		if slices.Contains(reasons, event.Reason) {
			return event
		}
	}
	return nil
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func withDetail(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + detail
}

// shorten also makes the text printable.
func shorten(text string, limit int) string {
	if chars := []rune(text); len(chars) > limit {
		text = string(chars[:limit]) + "..."
	}
	return ui.Printable(text)
}
