package history

import (
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Recorder builds a History. Start comes first, and once. It is not safe for concurrent use, and changes no object.
//
// Its times are offsets on a clock that stands still while the cluster is stopped. A change that is seen
// as it happens has the time that the caller gives, and one that is found in a list has the object's timestamp.
type Recorder struct {
	stored
	// started is the time of Start, at the offset startOffset.
	started     time.Time
	startOffset time.Duration
	// loaded is the time of the state that Load read, at the offset loadedOffset. It is zero for a new history.
	loaded       time.Time
	loadedOffset time.Duration

	// Start rebuilds these from its lists. pods has only those that have not finished.
	pods  map[types.UID]*pod
	nodes map[string]*node

	unmatched unmatched
	// changed and savedOffset are as of the last Save.
	changed     bool
	savedOffset time.Duration
}

// Listing is all that a cluster has at one time.
type Listing struct {
	Nodes       []*corev1.Node
	Jobs        []*batchv1.Job
	Pods        []*corev1.Pod
	Autoscalers []*autoscalingv1.HorizontalPodAutoscaler
}

// New returns a Recorder with no past.
func New() *Recorder {
	return &Recorder{
		stored: newStored(), pods: map[types.UID]*pod{}, nodes: map[string]*node{},
		unmatched: unmatched{starts: map[types.UID]time.Duration{}, ended: map[types.UID]endedJob{}},
	}
}

// Start begins or resumes the history at now, in a cluster that was stopped until booted.
// A new history leaves out what the listed objects have done already.
func (r *Recorder) Start(booted, now time.Time, listing Listing) {
	r.started, r.startOffset, r.changed = now, r.Elapsed, true
	isNew := r.loaded.IsZero()
	if isNew {
		r.Since = now.UTC()
		r.NewestJob, r.NewestPod = newest(r.NewestJob, listing.Jobs), newest(r.NewestPod, listing.Pods)
	} else if last := listing.lastChangeBefore(booted.Truncate(time.Second)); last.After(r.loaded) {
		// The cluster ran on after the last Save, and was killed.
		r.startOffset += last.Sub(r.loaded)
	}
	// The offset is still that of the last Save, so the listed state also stands for the time up to the kill.
	r.listNodes(listing.Nodes)
	r.listAutoscalers(listing.Autoscalers)
	r.listJobs(listing.Jobs)
	if isNew {
		r.excludeStartedJobs(listing.Pods)
	}
	r.listPods(listing.Pods)
	r.Advance(now)
}

// Advance notes that the cluster has run until now. Time never goes back.
func (r *Recorder) Advance(now time.Time) {
	r.Elapsed = max(r.Elapsed, r.startOffset+now.Sub(r.started))
	r.unmatched.expire(r.Elapsed)
}

// offsetOf places an object's timestamp, which is zero if it has none, on the history's clock.
func (r *Recorder) offsetOf(stamp time.Time) time.Duration {
	latest := max(r.Elapsed, r.startOffset)
	switch {
	case stamp.IsZero():
		return latest
	case stamp.After(r.started):
		return r.startOffset + min(stamp.Sub(r.started), latest-r.startOffset)
	case r.loaded.IsZero():
		return 0
	}
	return r.loadedOffset + min(max(stamp.Sub(r.loaded), -r.loadedOffset), r.startOffset-r.loadedOffset)
}

// source says how a change became known.
type source bool

const (
	watched source = false
	listed  source = true
)

// when is the offset of a change. A timestamp has only whole seconds, so it serves only for what was not watched.
func (r *Recorder) when(from source, stamp time.Time) time.Duration {
	if from == watched {
		return r.Elapsed
	}
	return r.offsetOf(stamp)
}

// lastChangeBefore is the last time before limit at which the cluster is known to have run.
func (l Listing) lastChangeBefore(limit time.Time) (last time.Time) {
	note := func(stamp time.Time) {
		if stamp.After(last) && stamp.Before(limit) {
			last = stamp
		}
	}
	for _, node := range l.Nodes {
		note(node.CreationTimestamp.Time)
	}
	for _, pod := range l.Pods {
		note(pod.CreationTimestamp.Time)
	}
	for _, job := range l.Jobs {
		end, _ := endOf(job)
		note(job.CreationTimestamp.Time)
		note(end)
	}
	return last
}
