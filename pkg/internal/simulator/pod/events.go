package pod

import (
	"context"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/utils/clock"
)

// event is about a pod or, with a field path, one of its containers.
type event struct{ kind, fieldPath, reason, message string }

func (m *machine) note(fieldPath, reason, message string) {
	m.events = append(m.events, event{corev1.EventTypeNormal, fieldPath, reason, message})
}

func (m *machine) warn(fieldPath, reason, message string) {
	m.events = append(m.events, event{corev1.EventTypeWarning, fieldPath, reason, message})
}

// recorder writes events from the worker that has them. client-go's own has
// one queue, which would drop most of what thousands of kubelets say.
type recorder struct {
	client     coreclient.EventsGetter
	correlator *record.EventCorrelator
	logger     *slog.Logger
}

func newRecorder(client coreclient.EventsGetter, logger *slog.Logger) *recorder {
	return &recorder{client: client, correlator: record.NewEventCorrelator(clock.RealClock{}), logger: logger}
}

// record counts a repeated event up, as a kubelet does. An event that cannot be written is lost.
func (r *recorder) record(ctx context.Context, pod *corev1.Pod, component string, e event) {
	now := metav1.Now()
	result, err := r.correlator.EventCorrelate(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, Name: util.GenerateEventName(pod.Name, now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, FieldPath: e.fieldPath},
		Type:           e.kind, Reason: e.reason, Message: e.message,
		Source:              corev1.EventSource{Component: component, Host: pod.Spec.NodeName},
		ReportingController: component, ReportingInstance: pod.Spec.NodeName,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err == nil && !result.Skip {
		err = r.write(ctx, result)
	}
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		r.logger.Warn("Event was not recorded", "name", pod.Namespace+"/"+pod.Name, "reason", e.reason, "err", err)
	}
}

func (r *recorder) write(ctx context.Context, result *record.EventCorrelateResult) (err error) {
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
