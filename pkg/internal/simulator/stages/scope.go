package stages

import (
	"context"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

// checkScope keeps an apply step, which can name any object, from writing to an unmanaged node or its pods.
func (s *sender) checkScope(ctx context.Context, applied *unstructured.Unstructured, namespace string) error {
	kind, node := applied.GroupVersionKind(), applied.GetName()
	if s.manages == nil || kind != stage.NodeKind && kind != stage.PodKind {
		return nil
	}
	if kind == stage.PodKind {
		node, _, _ = unstructured.NestedString(applied.Object, "spec", "nodeName")
		existing, err := s.existing(ctx, kind, namespace, applied.GetName())
		if pod, exists := existing.(*corev1.Pod); exists {
			node = pod.Spec.NodeName
		}
		if err != nil || node == "" {
			return err
		}
	}
	existing, err := s.existing(ctx, stage.NodeKind, "", node)
	if err != nil {
		return err
	}
	meta := &metav1.ObjectMeta{Name: node, Labels: applied.GetLabels(), Annotations: applied.GetAnnotations()}
	if found, exists := existing.(*corev1.Node); exists {
		meta = &found.ObjectMeta
	} else if kind == stage.PodKind {
		return nil // A later step may create its node.
	}
	if !s.manages(meta) {
		return fmt.Errorf("node %q does not match the simulator's selectors, so no stage may write to it or its pods", node)
	}
	return nil
}

// existing returns nil if there is no such object.
func (s *sender) existing(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (Object, error) {
	target, err := s.resources.find(ctx, kind)
	if err != nil || name == "" {
		return nil, err
	}
	object, err := decode(s.request(http.MethodGet, target, namespace, "").Name(name).Do(ctx), kind)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}
