package history

import (
	"maps"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// queueLabel names the LocalQueue of a Job or pod in Kueue.
const queueLabel = "kueue.x-k8s.io/queue-name"

// job is a Job that has not ended.
type job struct {
	Namespace string        `json:"namespace"`
	Queue     string        `json:"queue,omitempty"`
	Created   time.Duration `json:"created"`
	Suspended bool          `json:"suspended,omitempty"`
	// Started says that one of its pods has run.
	Started bool `json:"started,omitempty"`
	// Untimed says that it started before the history did.
	Untimed bool `json:"untimed,omitempty"`
}

// unmatched has the changes of pods and Jobs that wait for their counterpart, as either watch may be behind the other.
type unmatched struct {
	// starts has when a pod ran, by its Job that is not known.
	starts map[types.UID]time.Duration
	// ended has the Jobs that have ended or are gone, with no pod known to have run.
	ended   map[types.UID]endedJob
	expired time.Duration
}

type endedJob struct {
	*job
	at time.Duration
}

func (u *unmatched) expire(now time.Duration) {
	const maxLag = time.Minute
	if now-u.expired < maxLag {
		return
	}
	u.expired = now
	maps.DeleteFunc(u.starts, func(_ types.UID, at time.Duration) bool { return now-at > maxLag })
	maps.DeleteFunc(u.ended, func(_ types.UID, ended endedJob) bool { return now-ended.at > maxLag })
}

// Job notes that a Job was created or changed.
func (r *Recorder) Job(now time.Time, object *batchv1.Job) {
	r.Advance(now)
	r.updateJob(object, watched)
	r.NewestJob = later(r.NewestJob, object.CreationTimestamp.Time)
}

// JobDeleted takes the Job's last state.
func (r *Recorder) JobDeleted(now time.Time, object *batchv1.Job) {
	r.Job(now, object)
	r.abandonJob(object.UID)
}

// Jobs takes all Jobs, after changes may have been missed.
func (r *Recorder) Jobs(now time.Time, objects []*batchv1.Job) {
	r.Advance(now)
	r.listJobs(objects)
}

func (r *Recorder) listJobs(objects []*batchv1.Job) {
	gone := maps.Clone(r.OpenJobs)
	for _, object := range objects {
		r.updateJob(object, listed)
		delete(gone, object.UID)
	}
	for uid := range gone {
		r.abandonJob(uid)
	}
	r.NewestJob = newest(r.NewestJob, objects)
}

func (r *Recorder) updateJob(object *batchv1.Job, from source) {
	end, ended := endOf(object)
	known := r.OpenJobs[object.UID]
	if known == nil {
		if missed := from == listed && object.CreationTimestamp.After(r.NewestJob); ended && !missed {
			return
		}
		known = &job{Namespace: object.Namespace, Created: r.when(from, object.CreationTimestamp.Time)}
		r.OpenJobs[object.UID] = known
		r.FirstJob = new(min(known.Created, ptr.Deref(r.FirstJob, known.Created)))
	}
	r.changed = true
	suspended := ptr.Deref(object.Spec.Suspend, false)
	// Kueue preempts by suspending a Job, whose pods are then deleted with no sign of the reason.
	if known.Queue != "" && known.Started && suspended && !known.Suspended {
		r.Disruptions.Preemptions += int(object.Status.Active)
	}
	known.Queue, known.Suspended = object.Labels[queueLabel], suspended
	if at, found := r.unmatched.starts[object.UID]; found {
		delete(r.unmatched.starts, object.UID)
		r.startJob(object.UID, at)
	}
	if !ended {
		return
	}
	at := max(r.when(from, end), known.Created)
	if !known.Untimed {
		r.observe(jobCompletion, known.Namespace, known.Queue, at-known.Created)
	}
	r.LastJobEnd = new(max(at, ptr.Deref(r.LastJobEnd, at)))
	r.forgetJob(object.UID)
}

func (r *Recorder) abandonJob(uid types.UID) {
	if r.OpenJobs[uid] != nil {
		r.AbandonedJobs++
		r.forgetJob(uid)
	}
}

func (r *Recorder) forgetJob(uid types.UID) {
	if known := r.OpenJobs[uid]; !known.Started {
		r.unmatched.ended[uid] = endedJob{job: known, at: max(r.Elapsed, r.startOffset)}
	}
	delete(r.OpenJobs, uid)
	r.changed = true
}

// findJob is nil for a Job that is not known, or no longer.
func (r *Recorder) findJob(uid types.UID) *job {
	if known := r.OpenJobs[uid]; known != nil {
		return known
	}
	return r.unmatched.ended[uid].job
}

// startJob notes that a pod of a Job began to run.
func (r *Recorder) startJob(uid types.UID, at time.Duration) {
	known := r.findJob(uid)
	if known == nil {
		if _, found := r.unmatched.starts[uid]; !found {
			r.unmatched.starts[uid] = at
		}
	} else if !known.Started {
		known.Started = true
		r.observe(jobWait, known.Namespace, known.Queue, at-known.Created)
	}
}

// excludeStartedJobs keeps the Jobs of the pods that have run out of the waits.
func (r *Recorder) excludeStartedJobs(pods []*corev1.Pod) {
	for _, object := range pods {
		if known := r.OpenJobs[jobOf(object)]; known != nil && hasRun(object) {
			known.Started, known.Untimed = true, true
		}
	}
}

func endOf(object *batchv1.Job) (time.Time, bool) {
	for _, condition := range object.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) {
			return condition.LastTransitionTime.Time, true
		}
	}
	return time.Time{}, false
}
