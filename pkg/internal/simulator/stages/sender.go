package stages

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/events"
)

// These names are kwok's, as users' queries may hold them.
const (
	eventSource  = "kwok_controller"
	fieldManager = "kwok"
)

// sender makes the requests of stages, for any kind.
type sender struct {
	// client is the core group's, but every request sets an absolute path.
	client    rest.Interface
	resources *resources
	events    *events.Recorder
	manages   func(*metav1.ObjectMeta) bool
}

// request begins a request as user, or as the simulator if that is empty.
func (s *sender) request(verb string, target resource, namespace, user string) *rest.Request {
	request := s.client.Verb(verb).AbsPath(groupPath(target.GroupVersion())).NamespaceIfScoped(namespace, target.namespaced).Resource(target.Resource)
	if !target.typed() {
		request.SetHeader("Accept", runtime.ContentTypeJSON)
	}
	if user != "" {
		request.SetHeader(transport.ImpersonateUserHeader, user)
	}
	return request
}

func (s *sender) patchRequest(target resource, namespace, name string, action stage.Action) *rest.Request {
	request := s.request(http.MethodPatch, target, namespace, action.User).Name(name).Param("fieldManager", fieldManager).
		SetHeader("Content-Type", string(action.PatchType)).Body(action.Data)
	if action.Subresource != "" {
		request.SubResource(action.Subresource)
	}
	if action.PatchType == types.ApplyPatchType {
		request.Param("force", "true")
	}
	return request
}

// patch returns the object as it then is, or nil if the subresource has another shape.
func (s *sender) patch(ctx context.Context, kind schema.GroupVersionKind, object Object, action stage.Action) (Object, error) {
	target, err := s.resources.find(ctx, kind)
	if err != nil {
		return nil, err
	}
	if action.PatchType != types.JSONPatchType {
		action.Data = withUID(action.Data, object.GetUID())
	}
	return decode(s.patchRequest(target, object.GetNamespace(), object.GetName(), action).Do(ctx), kind)
}

// withUID makes a merge patch fail on a newer object of the same name, which would
// otherwise get this one's address. A malformed patch is left for the server to reject.
func withUID(patch []byte, uid types.UID) []byte {
	var whole map[string]json.RawMessage
	metadata := map[string]json.RawMessage{}
	if json.Unmarshal(patch, &whole) != nil || whole["metadata"] != nil && json.Unmarshal(whole["metadata"], &metadata) != nil || whole == nil || metadata == nil {
		return patch
	}
	// Nothing that was just decoded can fail to encode.
	metadata["uid"], _ = json.Marshal(uid)
	whole["metadata"], _ = json.Marshal(metadata)
	patch, _ = json.Marshal(whole)
	return patch
}

func decode(result rest.Result, kind schema.GroupVersionKind) (Object, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	var (
		object Object
		err    error
	)
	switch kind {
	case stage.PodKind:
		object = &corev1.Pod{}
		err = result.Into(object)
	case stage.NodeKind:
		object = &corev1.Node{}
		err = result.Into(object)
	default:
		body, _ := result.Raw() // Its error is that of Error.
		untyped := &unstructured.Unstructured{}
		if err = untyped.UnmarshalJSON(body); err == nil && untyped.GroupVersionKind() != kind {
			return nil, nil
		}
		object = untyped
	}
	if err != nil {
		return nil, fmt.Errorf("read the server's answer: %w", err)
	}
	object.SetManagedFields(nil)
	return object, nil
}

func (s *sender) delete(ctx context.Context, kind schema.GroupVersionKind, object Object) error {
	target, err := s.resources.find(ctx, kind)
	if err != nil {
		return err
	}
	options, err := json.Marshal(metav1.DeleteOptions{
		TypeMeta:           metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(object.GetUID())),
	})
	if err != nil {
		return err
	}
	return s.request(http.MethodDelete, target, object.GetNamespace(), "").Name(object.GetName()).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(options).Do(ctx).Error()
}

// apply creates the action's target, or patches it if it exists.
func (s *sender) apply(ctx context.Context, source Object, action stage.Action) error {
	kind := action.Target.GroupVersionKind()
	target, err := s.resources.find(ctx, kind)
	if err != nil {
		return err
	}
	namespace := cmp.Or(action.Target.GetNamespace(), source.GetNamespace(), metav1.NamespaceDefault)
	if err := s.checkScope(ctx, action.Target, namespace); err != nil {
		return err
	}
	if action.Subresource == "" {
		err = s.request(http.MethodPost, target, namespace, action.User).Param("fieldManager", fieldManager).
			SetHeader("Content-Type", runtime.ContentTypeJSON).Body(action.Data).Do(ctx).Error()
		// A partial object is not valid to create, but may be a valid patch for an existing one.
		if !apierrors.IsAlreadyExists(err) && (!apierrors.IsInvalid(err) || action.Target.GetName() == "" ||
			s.request(http.MethodGet, target, namespace, "").Name(action.Target.GetName()).Do(ctx).Error() != nil) {
			return err
		}
	}
	return s.patchRequest(target, namespace, action.Target.GetName(), action).Do(ctx).Error()
}

// changedSince reports whether the object has been changed or
// deleted, which explains a failed write and triggers a new match.
func (s *sender) changedSince(ctx context.Context, kind schema.GroupVersionKind, object Object) bool {
	target, err := s.resources.find(ctx, kind)
	if err != nil {
		return false
	}
	current, err := decode(s.request(http.MethodGet, target, object.GetNamespace(), "").Name(object.GetName()).Do(ctx), kind)
	return apierrors.IsNotFound(err) || current != nil && current.GetResourceVersion() != object.GetResourceVersion()
}

func (s *sender) record(ctx context.Context, kind schema.GroupVersionKind, object Object, eventType, reason, message string) {
	s.events.Record(ctx, events.Event{
		About: corev1.ObjectReference{
			APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
		},
		Source: corev1.EventSource{Component: eventSource},
		Type:   eventType, Reason: reason, Message: message,
	})
}
