package workload

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

const (
	exitCodeAnnotation       = "kwokctl.dev/exit-code"
	exitReasonAnnotation     = "kwokctl.dev/exit-reason"
	failurePercentAnnotation = "kwokctl.dev/failure-percent"
)

// Outcome is how a pod's run ended.
type Outcome int

const (
	// Finished is for containers that ended by themselves.
	Finished Outcome = iota
	// Interrupted is for a pod that was deleted or evicted.
	Interrupted
	// Unfinished is for a pod that still ran when the history ended.
	Unfinished
)

// Run is the life of a pod that has started.
type Run struct {
	// At orders an owner's pods.
	At      time.Duration
	Length  time.Duration
	Outcome Outcome
	// ExitCode and OOMKilled are for a pod that failed.
	ExitCode  int32
	OOMKilled bool
	// InitContainers has the run times of those that took any. They come before Length.
	InitContainers map[string]time.Duration
	// Index is the completion index in an indexed Job.
	Index string
}

type namedRun struct {
	Run
	of Name
}

// Ran adds the run of the named pod, or of a pod of the named owner.
func (h *History) Ran(of Name, run Run) { h.runs = append(h.runs, namedRun{run, of}) }

// lifetimes say how the pods of one object run.
type lifetimes struct {
	// all are annotations for each pod, and each those that replace them in one pod after another.
	all  map[string]string
	each []trace.PodAnnotations
	// guessed is true if a pod's end is not in the history.
	guessed bool
}

// batchTemplates returns the pod templates whose pods end. The pods of a Deployment live as its changes say.
func batchTemplates(o *unstructured.Unstructured) []fields {
	return slices.DeleteFunc(slices.Collect(trace.PodsOf(o.Object)), func(pod fields) bool {
		policy := corev1.RestartPolicy(text(pod, "spec", "restartPolicy"))
		return policy != corev1.RestartPolicyNever && policy != corev1.RestartPolicyOnFailure
	})
}

func lifetimesOf(o *object) lifetimes {
	last := o.states[len(o.states)-1].decode()
	templates := batchTemplates(last)
	if len(templates) == 0 || o.Kind == CronJobKind {
		return lifetimes{}
	}
	slices.SortStableFunc(o.runs, func(a, b Run) int { return cmp.Compare(a.At, b.At) })
	spec := child(last.Object, "spec")
	_, timed := trace.RunTime(templates[0])
	// The replay of something else ends the pods of such an object.
	stopped := o.Kind == PodKind || o.deletion != nil || spec["suspend"] == true || o.finished && spec["activeDeadlineSeconds"] != nil

	var (
		result  lifetimes
		longest Run
		endless bool
	)
	for _, run := range o.runs {
		annotations := annotationsOf(run)
		switch {
		case run.Outcome == Finished:
		case run.Outcome == Interrupted && o.runs[len(o.runs)-1].At > run.At+max(run.Length-time.Second, 0):
			continue // Its replacement has the whole run, and the replay may have no reason to interrupt it.
		case timed:
			annotations[trace.RunTimeAnnotation], _ = trace.RunTime(templates[0])
		case stopped:
			annotations[trace.RunTimeAnnotation], endless = trace.Forever, true
		default:
			result.guessed = true
		}
		if run.Length >= longest.Length {
			longest = run
		}
		result.each = append(result.each, trace.PodAnnotations{Index: run.Index, Annotations: annotations})
	}
	switch {
	case len(result.each) == 0 && timed, o.Kind == PodKind && (len(o.runs) == 0 || longest.Outcome != Finished):
		return lifetimes{}
	case len(result.each) == 0 && stopped:
		return lifetimes{all: map[string]string{trace.RunTimeAnnotation: trace.Forever}}
	case len(result.each) == 0:
		return lifetimes{guessed: true}
	}
	result.all = maps.Clone(result.each[0].Annotations)
	if !slices.ContainsFunc(result.each, func(pod trace.PodAnnotations) bool { return !maps.Equal(pod.Annotations, result.all) }) {
		result.each = nil
	} else if endless {
		result.all = map[string]string{trace.RunTimeAnnotation: trace.Forever}
	} else {
		// No pod may end before it has its own annotations.
		result.all = map[string]string{trace.RunTimeAnnotation: max(longest.Length, 2*time.Second).String()}
	}
	for name, length := range longest.InitContainers {
		result.all[trace.RunTimeAnnotation+"."+name] = length.String()
	}
	return result
}

func annotationsOf(run Run) map[string]string {
	annotations := map[string]string{trace.RunTimeAnnotation: run.Length.String()}
	if run.ExitCode != 0 {
		annotations[exitCodeAnnotation] = strconv.Itoa(int(run.ExitCode))
	}
	if run.OOMKilled {
		annotations[exitReasonAnnotation] = "OOMKilled"
	}
	return annotations
}

// applyTo annotates an object's pod templates. What a simulated source left to chance is known now.
func (l lifetimes) applyTo(o *unstructured.Unstructured) {
	if l.all == nil {
		return
	}
	for _, pod := range batchTemplates(o) {
		// With OnFailure, a pod's failures are restarts, which a run does not have.
		if text(pod, "spec", "restartPolicy") == string(corev1.RestartPolicyNever) {
			remove(child(pod, "metadata", "annotations"), exitCodeAnnotation, exitReasonAnnotation, failurePercentAnnotation)
		}
		for key, value := range l.all {
			// It fails only for metadata that the API server will refuse too.
			_ = unstructured.SetNestedField(pod, value, "metadata", "annotations", key)
		}
	}
}
