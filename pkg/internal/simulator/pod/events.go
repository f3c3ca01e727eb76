package pod

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/events"
)

// event is about a pod or, with a field path, one of its containers.
type event struct{ kind, fieldPath, reason, message string }

func (m *machine) note(fieldPath, reason, message string) {
	m.events = append(m.events, event{corev1.EventTypeNormal, fieldPath, reason, message})
}

func (m *machine) warn(fieldPath, reason, message string) {
	m.events = append(m.events, event{corev1.EventTypeWarning, fieldPath, reason, message})
}

// report records an event about a state that lasts, in the first step that finds the state.
func (m *machine) report(e event) {
	if !slices.Contains(m.inputs.standing, e) && !slices.Contains(m.standing, e) {
		m.events = append(m.events, e)
	}
	m.standing = append(m.standing, e)
}

func (c *Controller) record(ctx context.Context, pod *corev1.Pod, component string, e event) {
	c.events.Record(ctx, events.Event{Type: e.kind, Reason: e.reason, Message: e.message}.OfPod(pod, e.fieldPath, component))
}
