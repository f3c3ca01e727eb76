package history

import (
	"maps"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// pod is what an unfinished pod adds to the totals.
type pod struct {
	node     string
	requests amounts
	pending  bool
	// disruption is counted for good when the pod ends, as its condition can be taken back.
	disruption disruptions
}

type pendingPod struct {
	Created time.Duration `json:"created"`
	// Ran is set for a pod that is Pending for a second time.
	Ran bool `json:"ran,omitempty"`
}

type disruptions struct {
	Preemptions int `json:"preemptions"`
	Evictions   int `json:"evictions"`
}

func (d *disruptions) add(more disruptions) {
	d.Preemptions += more.Preemptions
	d.Evictions += more.Evictions
}

// Pod notes that a pod was created or changed.
func (r *Recorder) Pod(now time.Time, object *corev1.Pod) {
	r.Advance(now)
	if owner := jobOf(object); r.updatePod(object, watched) && owner != "" {
		r.startJob(owner, r.Elapsed)
	}
	r.NewestPod = later(r.NewestPod, object.CreationTimestamp.Time)
}

// PodDeleted takes the pod's last state.
func (r *Recorder) PodDeleted(now time.Time, object *corev1.Pod) {
	r.Pod(now, object)
	r.endPod(object.UID)
}

// Pods takes all pods, after changes may have been missed.
func (r *Recorder) Pods(now time.Time, objects []*corev1.Pod) {
	r.Advance(now)
	r.listPods(objects)
}

func (r *Recorder) listPods(objects []*corev1.Pod) {
	gone := maps.Clone(r.pods)
	for uid := range r.PendingPods {
		gone[uid] = nil
	}
	jobStarts := map[types.UID]time.Duration{}
	for _, object := range objects {
		delete(gone, object.UID)
		owner := jobOf(object)
		if began := r.updatePod(object, listed); owner == "" || !began && (r.findJob(owner) == nil || !hasRun(object)) {
			continue
		}
		at := r.offsetOf(startOf(object))
		if earlier, found := jobStarts[owner]; !found || at < earlier {
			jobStarts[owner] = at
		}
	}
	for uid, at := range jobStarts {
		r.startJob(uid, at)
	}
	for uid := range gone {
		r.endPod(uid)
	}
	r.NewestPod = newest(r.NewestPod, objects)
}

// updatePod reports whether the pod has begun to run.
func (r *Recorder) updatePod(object *corev1.Pod, from source) (began bool) {
	uid, finished := object.UID, kubestatus.Finished(object.Status.Phase)
	pending := object.Status.Phase == corev1.PodPending || object.Status.Phase == ""
	known := r.pods[uid]
	wait, waits := r.PendingPods[uid]
	if known == nil && !waits {
		missed := from == listed && object.CreationTimestamp.After(r.NewestPod)
		if finished && !missed {
			return false
		}
		wait, waits = pendingPod{Created: r.when(from, object.CreationTimestamp.Time)}, pending || missed || from == watched
	}
	r.changed = true
	if began = waits && !wait.Ran && hasRun(object); began {
		r.observe(podPending, object.Namespace, r.queueOf(object), r.when(from, startOf(object))-wait.Created)
	}
	if pending {
		r.PendingPods[uid] = pendingPod{Created: wait.Created, Ran: wait.Ran || !waits}
	} else {
		delete(r.PendingPods, uid)
	}

	if known == nil {
		known = &pod{}
		r.pods[uid] = known
	} else {
		r.countPod(known, -1)
	}
	*known = pod{pending: pending, disruption: disruptionOf(object)}
	if object.Spec.NodeName != "" && !finished {
		known.node, known.requests = object.Spec.NodeName, requestsOf(object)
	}
	r.countPod(known, 1)
	if finished {
		r.endPod(uid)
	}
	return began
}

func (r *Recorder) endPod(uid types.UID) {
	delete(r.PendingPods, uid)
	if known := r.pods[uid]; known != nil {
		r.countPod(known, -1)
		r.Disruptions.add(known.disruption)
		delete(r.pods, uid)
		r.changed = true
	}
}

// countPod adds a pod to the totals, or with a sign of -1 takes it out.
func (r *Recorder) countPod(known *pod, sign int) {
	if known.pending {
		r.Pending.add(r.Elapsed, float64(sign))
	} else {
		r.Running.add(r.Elapsed, float64(sign))
	}
	if known.node != "" {
		r.countRequests(known.node, known.requests, sign)
	}
}

func (r *Recorder) queueOf(object *corev1.Pod) string {
	if owner := r.findJob(jobOf(object)); owner != nil && owner.Queue != "" {
		return owner.Queue
	}
	return object.Labels[queueLabel]
}

// jobOf is empty for a pod that no Job controls.
func jobOf(object *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == "Job" && owner.APIVersion == batchv1.GroupName+"/v1" {
		return owner.UID
	}
	return ""
}

// hasRun is false for a pod that failed before its containers started.
func hasRun(object *corev1.Pod) bool {
	phase := object.Status.Phase
	return phase == corev1.PodRunning || phase == corev1.PodSucceeded || phase == corev1.PodFailed && !startOf(object).IsZero()
}

// startOf is the first start of a container that the status shows, or zero.
func startOf(object *corev1.Pod) (first time.Time) {
	for _, container := range object.Status.ContainerStatuses {
		for _, state := range []corev1.ContainerState{container.State, container.LastTerminationState} {
			var start time.Time
			if state.Running != nil {
				start = state.Running.StartedAt.Time
			} else if state.Terminated != nil {
				start = state.Terminated.StartedAt.Time
			}
			if !start.IsZero() && (first.IsZero() || start.Before(first)) {
				first = start
			}
		}
	}
	return first
}

func disruptionOf(object *corev1.Pod) disruptions {
	condition := kubestatus.PodCondition(object, corev1.DisruptionTarget)
	switch targeted := condition.Status == corev1.ConditionTrue; {
	case targeted && condition.Reason == corev1.PodReasonPreemptionByScheduler:
		return disruptions{Preemptions: 1}
	case targeted, object.Status.Reason == "Evicted":
		return disruptions{Evictions: 1}
	}
	return disruptions{}
}
