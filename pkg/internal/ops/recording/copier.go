package recording

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

const fieldManager = "kwokctl-replay"

// target is one object of the cluster.
type target struct {
	resource resources.Resource
	objects  dynamic.ResourceInterface
	name     string
}

func (c *Copier) targetOf(resource resources.Resource, name objectName) target {
	namespace := ""
	if resource.Namespaced {
		namespace = cmp.Or(name.Namespace, metav1.NamespaceDefault)
	}
	return target{resource, c.client.Resource(resource.GVR()).Namespace(namespace), name.Name}
}

// Write makes one change of an exact trace.
func (c *Copier) Write(ctx context.Context, resource resources.Resource, change trace.Change) error {
	name, t := copyNameOf(change.Object), c.targetOf(resource, nameOf(change.Object))
	switch change.Action {
	case trace.Delete:
		delete(c.last, name)
		return t.remove(ctx)
	case trace.Patch:
		return t.patchAll(ctx, change.PatchType, change.Patch)
	case trace.Create:
		if c.last[name] != nil {
			return nil // It is a prerequisite, which the restore has created.
		}
	}
	recorded, err := change.Object.MarshalJSON()
	if err != nil {
		return err
	}
	next, err := c.localize(recorded)
	if err != nil {
		return err
	}
	if c.last[name] == nil {
		err = c.create(ctx, t, change.Object.GetUID(), next)
	} else {
		err = c.update(ctx, t, c.last[name], next)
	}
	if err != nil {
		return err
	}
	c.last[name] = recorded
	for _, owner := range change.Object.GetOwnerReferences() {
		if waiting := (dependent{resource, name}); c.uids[owner.UID] == "" && !slices.ContainsFunc(c.dependents[owner.UID], waiting.equal) {
			c.dependents[owner.UID] = append(c.dependents[owner.UID], waiting)
		}
	}
	return c.linkDependents(ctx, change.Object.GetUID())
}

func (d dependent) equal(other dependent) bool { return d.name == other.name }

// linkDependents gives an owner the objects that the recorder saw before it.
func (c *Copier) linkDependents(ctx context.Context, owner types.UID) error {
	defer delete(c.dependents, owner)
	for _, d := range c.dependents[owner] {
		if c.last[d.name] == nil {
			continue
		}
		linked, err := c.localize(c.last[d.name])
		if err != nil {
			return err
		}
		patch, err := json.Marshal(map[string]map[string][]metav1.OwnerReference{"metadata": {"ownerReferences": linked.GetOwnerReferences()}})
		if err != nil {
			return err
		}
		if err := c.targetOf(d.resource, d.name.objectName).patch(ctx, types.MergePatchType, patch); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("make it the owner of %s %s: %w", d.name.kind.Kind, d.name.Name, err)
		}
	}
	return nil
}

// bodyOf is an object without what only the API server sets.
func bodyOf(object *unstructured.Unstructured) *unstructured.Unstructured {
	body := object.DeepCopy()
	snapshot.RemoveServerFields(body)
	snapshot.ForCreate(body)
	return body
}

func (c *Copier) create(ctx context.Context, t target, recorded types.UID, next *unstructured.Unstructured) error {
	body := bodyOf(next)
	if err := c.ensureAccount(ctx, body); err != nil {
		return err
	}
	live, err := t.objects.Get(ctx, t.name, metav1.GetOptions{})
	switch kind := t.resource.Kind; {
	case apierrors.IsNotFound(err):
		live, err = t.create(ctx, body)
	case err != nil, snapshot.WouldLoseValues(next, live):
	case kind == "Namespace" && live.GetDeletionTimestamp() != nil:
		unstructured.RemoveNestedField(live.Object, "spec", "finalizers")
		if _, err = t.objects.Update(ctx, live, metav1.UpdateOptions{FieldManager: fieldManager}, "finalize"); err == nil {
			live, err = t.create(ctx, body)
		}
	// Other objects depend on these, and the replay may have made them itself.
	case kind == "Namespace" || kind == "ServiceAccount" || kind == definitionKind.Kind:
		err = t.patchBetween(ctx, &unstructured.Unstructured{Object: map[string]any{}}, body)
	default:
		if err = t.remove(ctx); err == nil {
			live, err = t.create(ctx, body)
		}
	}
	if err != nil {
		return err
	}
	if recorded != "" {
		c.uids[recorded] = live.GetUID()
	}
	return t.finish(ctx, &unstructured.Unstructured{}, next)
}

// ensureAccount stands in for the ServiceAccount controller, as admission refuses a pod without its account.
func (c *Copier) ensureAccount(ctx context.Context, pod *unstructured.Unstructured) error {
	if pod.GetKind() != "Pod" {
		return nil
	}
	name, _, _ := unstructured.NestedString(pod.Object, "spec", "serviceAccountName")
	account := &unstructured.Unstructured{}
	account.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ServiceAccount"))
	account.SetName(cmp.Or(name, "default"))
	accounts := c.client.Resource(corev1.SchemeGroupVersion.WithResource("serviceaccounts")).Namespace(cmp.Or(pod.GetNamespace(), metav1.NamespaceDefault))
	if _, err := accounts.Create(ctx, account, metav1.CreateOptions{FieldManager: fieldManager}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

func (c *Copier) update(ctx context.Context, t target, last []byte, next *unstructured.Unstructured) error {
	previous, err := c.localize(last)
	if err != nil {
		return err
	}
	if next.GetAnnotations()[snapshot.ValuesLeftOut] != "" {
		if live, err := t.objects.Get(ctx, t.name, metav1.GetOptions{}); err == nil && snapshot.WouldLoseValues(next, live) {
			return nil
		}
	}
	before, after := bodyOf(previous), bodyOf(next)
	node, _, _ := unstructured.NestedString(after.Object, "spec", "nodeName")
	bound, _, _ := unstructured.NestedString(before.Object, "spec", "nodeName")
	binds := t.resource.Kind == "Pod" && bound == "" && node != ""
	if binds {
		unstructured.RemoveNestedField(after.Object, "spec", "nodeName")
	}
	if err = t.patchBetween(ctx, before, after); err == nil && binds {
		err = t.bind(ctx, node)
	}
	if err == nil {
		err = t.finish(ctx, previous, next)
	}
	// With no finalizer or grace period, the object has gone sooner than in the recording.
	if apierrors.IsNotFound(err) && previous.GetDeletionTimestamp() != nil {
		return nil
	}
	return err
}

func (t target) create(ctx context.Context, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	for {
		live, err := t.objects.Create(ctx, body, metav1.CreateOptions{FieldManager: fieldManager})
		if err == nil || snapshot.DropRejectedAllocation(body, err) == "" {
			return live, err
		}
	}
}

func (t target) patch(ctx context.Context, patchType types.PatchType, patch []byte, subresource ...string) error {
	_, err := t.objects.Patch(ctx, t.name, patchType, patch, metav1.PatchOptions{FieldManager: fieldManager}, subresource...)
	return err
}

// patchAll sends a patch to the status too. Each of the two ignores the other's part.
func (t target) patchAll(ctx context.Context, patchType types.PatchType, patch []byte) error {
	if err := t.patch(ctx, patchType, patch); err != nil || !t.resource.HasStatus {
		return err
	}
	return t.patch(ctx, patchType, patch, "status")
}

// patchBetween writes only what has changed, which keeps what this cluster's admission has added.
func (t target) patchBetween(ctx context.Context, before, after *unstructured.Unstructured) error {
	if t.resource.HasStatus {
		delete(before.Object, "status")
		delete(after.Object, "status")
	}
	from, fromErr := json.Marshal(before.Object)
	to, toErr := json.Marshal(after.Object)
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err := errors.Join(fromErr, toErr, err); err != nil || string(patch) == "{}" {
		return err
	}
	err = t.patch(ctx, types.MergePatchType, patch)
	if apierrors.IsInvalid(err) && t.resource.Kind == "Pod" && t.patch(ctx, types.MergePatchType, patch, "resize") == nil {
		return t.patch(ctx, types.MergePatchType, patch)
	}
	return err
}

func (t target) bind(ctx context.Context, node string) error {
	binding := &unstructured.Unstructured{Object: map[string]any{"target": map[string]any{"kind": "Node", "name": node}}}
	binding.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Binding"))
	binding.SetName(t.name)
	_, err := t.objects.Create(ctx, binding, metav1.CreateOptions{FieldManager: fieldManager}, "binding")
	return err
}

// finish writes the status, and starts a deletion that the new state shows.
func (t target) finish(ctx context.Context, previous, next *unstructured.Unstructured) error {
	if t.resource.HasStatus && t.resource.GVR() != quotas && !reflect.DeepEqual(previous.Object["status"], next.Object["status"]) {
		if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return t.writeStatus(ctx, next) }); err != nil {
			return fmt.Errorf("write its status: %w", err)
		}
	}
	if previous.GetDeletionTimestamp() != nil || next.GetDeletionTimestamp() == nil {
		return nil
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: next.GetDeletionGracePeriodSeconds()}
	// A policy would take these finalizers off, and the default for a Job would add one.
	if !slices.Contains(next.GetFinalizers(), metav1.FinalizerOrphanDependents) && !slices.Contains(next.GetFinalizers(), metav1.FinalizerDeleteDependents) {
		options.PropagationPolicy = new(metav1.DeletePropagationBackground)
	}
	return t.objects.Delete(ctx, t.name, options)
}

func (t target) writeStatus(ctx context.Context, recorded *unstructured.Unstructured) error {
	live, err := t.objects.Get(ctx, t.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return snapshot.WriteStatus(ctx, t.objects, live, recorded, fieldManager)
}

// remove ends an object at once, as whoever held it has let go of it in the recording.
func (t target) remove(ctx context.Context) error {
	err := t.objects.Delete(ctx, t.name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)})
	// These two finalizers delete other objects, which a recording need not have. They run once the controllers do.
	if err == nil && t.resource.Kind != "Namespace" && t.resource.Kind != definitionKind.Kind {
		err = t.patch(ctx, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
