// Package events records the simulator's events.
package events

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/utils/clock"
)

// Event is something that happened to an object.
type Event struct {
	About                 corev1.ObjectReference
	Source                corev1.EventSource
	Type, Reason, Message string
}

// OfPod returns the event as one from a component of a pod's node, about the pod or, with a field path, a container.
func (e Event) OfPod(pod *corev1.Pod, fieldPath, component string) Event {
	e.About = corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, FieldPath: fieldPath}
	e.Source = corev1.EventSource{Component: component, Host: pod.Spec.NodeName}
	return e
}

// Recorder writes events synchronously, from the calling worker. client-go's recorder
// has one queue, which would drop most of the events of thousands of kubelets.
type Recorder struct {
	client     coreclient.EventsGetter
	correlator *record.EventCorrelator
	now        func() time.Time
	logger     *slog.Logger
}

// NewRecorder returns a Recorder, which has no goroutine to start or stop. now gives the cluster's time.
func NewRecorder(client coreclient.EventsGetter, now func() time.Time, logger *slog.Logger) *Recorder {
	return &Recorder{client: client, correlator: record.NewEventCorrelator(clock.RealClock{}), now: now, logger: logger}
}

// KeepAll turns off the limit that a kubelet puts on the events of one object. It must precede Record.
func (r *Recorder) KeepAll() {
	r.correlator = record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{BurstSize: math.MaxInt32, MaxEvents: math.MaxInt32})
}

// Record increments the count of a repeated event, as a kubelet does. An event that cannot be written is lost.
func (r *Recorder) Record(ctx context.Context, e Event) {
	now := metav1.NewTime(r.now())
	result, err := r.correlator.EventCorrelate(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: cmp.Or(e.About.Namespace, metav1.NamespaceDefault), Name: util.GenerateEventName(e.About.Name, now.UnixNano())},
		InvolvedObject: e.About,
		Type:           e.Type, Reason: e.Reason, Message: e.Message,
		Source:              e.Source,
		ReportingController: e.Source.Component, ReportingInstance: e.Source.Host,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err == nil && !result.Skip {
		err = r.write(ctx, result)
	}
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		r.logger.Warn("Event was not recorded", "name", cache.NewObjectName(e.About.Namespace, e.About.Name).String(), "reason", e.Reason, "err", err)
	}
}

func (r *Recorder) write(ctx context.Context, result *record.EventCorrelateResult) (err error) {
	events, repeated := r.client.Events(result.Event.Namespace), result.Event.Count > 1
	var written *corev1.Event
	if repeated {
		written, err = events.Patch(ctx, result.Event.Name, types.StrategicMergePatchType, result.Patch, metav1.PatchOptions{})
	}
	if !repeated || apierrors.IsNotFound(err) {
		result.Event.ResourceVersion = ""
		written, err = events.Create(ctx, result.Event, metav1.CreateOptions{})
	}
	if err == nil {
		r.correlator.UpdateState(written)
	}
	return err
}
