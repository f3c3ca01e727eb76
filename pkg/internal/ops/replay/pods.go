package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

const (
	// awaitingLabel is on a pod until it has its own annotations. Its value names a podQueue.
	awaitingLabel = "kwokctl.dev/awaits-run-time"
	// idleLooks is after how many looks that find none of its pods the replay asks whether an object will have more.
	idleLooks = 50
)

var pods = schema.GroupVersionResource{Version: "v1", Resource: "pods"}

// podQueue has the annotations for the pods that one object is still to have.
type podQueue struct {
	// owner has only the object's type and name.
	owner     trace.Change
	remaining []trace.PodAnnotations
	// shortest is the least of their run times.
	shortest time.Duration
	idle     int
}

// podQueues hand annotations out to pods. The replay looks for pods between its steps, because a virtual clock does not wait for its watches.
type podQueues struct {
	byLabel  map[string]*podQueue
	count    int
	lastLook time.Time
}

// add returns the change with the label in its pod templates.
func (q *podQueues) add(change trace.Change, now time.Time) trace.Change {
	if len(change.Pods) == 0 {
		return change
	}
	if len(q.byLabel) == 0 {
		q.byLabel, q.lastLook = map[string]*podQueue{}, now
	}
	q.count++
	label := strconv.Itoa(q.count)
	queue := &podQueue{owner: trace.Change{Object: &unstructured.Unstructured{}}, remaining: slices.Clone(change.Pods), shortest: time.Hour}
	queue.owner.Object.SetGroupVersionKind(change.Object.GroupVersionKind())
	queue.owner.Object.SetNamespace(change.Object.GetNamespace())
	queue.owner.Object.SetName(change.Object.GetName())
	for _, pod := range change.Pods {
		if runTime, err := time.ParseDuration(pod.Annotations[trace.RunTimeAnnotation]); err == nil {
			queue.shortest = min(queue.shortest, runTime)
		}
	}
	q.byLabel[label], change.Object = queue, change.Object.DeepCopy()
	for pod := range trace.PodsOf(change.Object.Object) {
		// It fails only for metadata that the API server will refuse too.
		_ = unstructured.SetNestedField(pod, label, "metadata", "labels", awaitingLabel)
	}
	return change
}

// nextLook is soon enough to find any new pod before it should end. It is false if none is awaited.
func (q *podQueues) nextLook(step time.Duration) (time.Time, bool) {
	period := time.Hour
	for _, queue := range q.byLabel {
		period = min(period, queue.shortest/2)
	}
	return q.lastLook.Add(max(period, min(step, time.Second))), len(q.byLabel) > 0
}

// take prefers the annotations that were recorded for the pod's completion index.
func (q *podQueue) take(pod *metav1.PartialObjectMetadata) map[string]string {
	index := max(0, slices.IndexFunc(q.remaining, func(next trace.PodAnnotations) bool {
		return next.Index == pod.Annotations[batchv1.JobCompletionIndexAnnotation]
	}))
	taken := q.remaining[index]
	q.remaining, q.idle = slices.Delete(q.remaining, index, index+1), 0
	return taken.Annotations
}

// annotatePods gives the new pods their annotations.
func (p *player) annotatePods(ctx context.Context) error {
	p.queues.lastLook = p.now
	var found []*metav1.PartialObjectMetadata
	err := resources.Each(ctx, p.metadata.Resource(pods).List, metav1.ListOptions{LabelSelector: awaitingLabel}, func(pod *metav1.PartialObjectMetadata) error {
		found = append(found, pod)
		return nil
	})
	if err != nil {
		return fmt.Errorf("list pods, to give each its run time: %w", err)
	}
	slices.SortFunc(found, func(a, b *metav1.PartialObjectMetadata) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, pod := range found {
		queue := p.queues.byLabel[pod.Labels[awaitingLabel]]
		if queue == nil || len(queue.remaining) == 0 {
			continue
		}
		patch, err := json.Marshal(map[string]map[string]any{"metadata": {"annotations": queue.take(pod), "labels": map[string]*string{awaitingLabel: nil}}})
		if err == nil {
			_, err = p.metadata.Resource(pods).Namespace(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("give pod %s/%s its run time: %w", pod.Namespace, pod.Name, err)
		}
	}
	maps.DeleteFunc(p.queues.byLabel, func(_ string, queue *podQueue) bool {
		queue.idle++
		return len(queue.remaining) == 0 || queue.idle%idleLooks == 0 && p.hasEnded(ctx, queue.owner)
	})
	return nil
}

func (p *player) hasEnded(ctx context.Context, owner trace.Change) bool {
	resource, err := p.resourceOf(owner)
	if err != nil {
		return true
	}
	stored, err := p.dynamic.Resource(resource.GVR()).Namespace(namespaceOf(owner, resource)).Get(ctx, owner.Object.GetName(), metav1.GetOptions{})
	return apierrors.IsNotFound(err) || err == nil && summarize(stored).finished
}
