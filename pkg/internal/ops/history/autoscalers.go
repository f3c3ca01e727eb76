package history

import (
	"maps"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
)

// Autoscaler notes that a HorizontalPodAutoscaler was created or changed.
func (r *Recorder) Autoscaler(now time.Time, object *autoscalingv1.HorizontalPodAutoscaler) {
	r.Advance(now)
	r.setReplicas(nameOf(object), object.Status.CurrentReplicas)
}

// AutoscalerDeleted keeps its series, which goes on at zero.
func (r *Recorder) AutoscalerDeleted(now time.Time, object *autoscalingv1.HorizontalPodAutoscaler) {
	r.Advance(now)
	r.setReplicas(nameOf(object), 0)
}

// Autoscalers takes all HorizontalPodAutoscalers, after changes may have been missed.
func (r *Recorder) Autoscalers(now time.Time, objects []*autoscalingv1.HorizontalPodAutoscaler) {
	r.Advance(now)
	r.listAutoscalers(objects)
}

func (r *Recorder) listAutoscalers(objects []*autoscalingv1.HorizontalPodAutoscaler) {
	gone := maps.Clone(r.Replicas)
	for _, object := range objects {
		r.setReplicas(nameOf(object), object.Status.CurrentReplicas)
		delete(gone, nameOf(object))
	}
	for name := range gone {
		r.setReplicas(name, 0)
	}
}

func (r *Recorder) setReplicas(name string, count int32) {
	if replicas := entry(r.Replicas, name, maxAutoscalers); replicas != nil && replicas.value != float64(count) {
		replicas.set(r.Elapsed, float64(count))
		r.changed = true
	}
}

func nameOf(object *autoscalingv1.HorizontalPodAutoscaler) string {
	return object.Namespace + "/" + object.Name
}
