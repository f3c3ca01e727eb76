package node

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// warnings reports each problem with a node once, in the log and in an event.
type warnings struct {
	events coreclient.EventInterface
	logger *slog.Logger

	mu       sync.Mutex
	reported map[string]warning
}

type warning struct {
	node    types.UID
	message string
}

func newWarnings(events coreclient.EventInterface, logger *slog.Logger) *warnings {
	return &warnings{events: events, logger: logger, reported: map[string]warning{}}
}

func (w *warnings) forget(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.reported, name)
}

func (w *warnings) report(ctx context.Context, node *corev1.Node, reason, prefix string, problem error) {
	if problem == nil {
		w.forget(node.Name)
		return
	}
	// The message quotes the value, which may be of any length.
	current := warning{node.UID, fmt.Sprintf("%s: %.1000s", prefix, strings.ReplaceAll(problem.Error(), "\n", "; "))}
	w.mu.Lock()
	reported := w.reported[node.Name] == current
	w.reported[node.Name] = current
	w.mu.Unlock()
	if reported {
		return
	}
	w.logger.Warn("Node has a problem", "name", node.Name, "reason", reason, "problem", current.message)
	now := metav1.Now()
	_, err := w.events.Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: node.Name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID},
		Type:           corev1.EventTypeWarning,
		Reason:         reason,
		Message:        current.message,
		Source:         corev1.EventSource{Component: "kwok-controller", Host: node.Name},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}, metav1.CreateOptions{})
	if err != nil {
		w.logger.Warn("Event was not recorded", "name", node.Name, "err", err)
	}
}
