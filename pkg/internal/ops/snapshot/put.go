package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

const (
	fieldManager = "kwokctl-restore"
	// cacheDelay is how long a NotFound is retried, as the API server's caches may lag behind the previous phase.
	cacheDelay = 2 * time.Second
)

var errBeingDeleted = errors.New("the cluster's object of that name is being deleted; restore again when it has gone")

// writer restores one object.
type writer struct {
	*restorer
	index    int
	resource resources.Resource
	objects  dynamic.ResourceInterface
	saved    *unstructured.Unstructured
	// hasPendingRef is true if saved refers to an object that is not restored yet.
	hasPendingRef bool
}

func (r *restorer) clientFor(found resources.Resource, namespace string) dynamic.ResourceInterface {
	if !found.Namespaced {
		namespace = ""
	}
	return r.client.Resource(found.GVR()).Namespace(namespace)
}

func (r *restorer) writerFor(index int) (*writer, error) {
	kind := *r.entries[index].kind
	found, served := r.served.ForKind(kind)
	if !served {
		if other, exists := r.served.Preferred(kind.GroupKind()); exists {
			return nil, fmt.Errorf("this cluster serves the kind in %s, not %s; create it with the source's --kube-version", other.Version, kind.Version)
		}
		return nil, fmt.Errorf("this cluster has no such kind in %s; install its CustomResourceDefinition, or leave it out with --filter", kind.GroupVersion())
	}
	w := &writer{restorer: r, index: index, resource: found}
	if err := w.reload(); err != nil {
		return nil, err
	}
	w.objects = r.clientFor(found, w.saved.GetNamespace())
	return w, nil
}

func (w *writer) reload() (err error) {
	if w.saved, w.hasPendingRef, err = w.load(w.index); err == nil && w.resource.Namespaced {
		w.saved.SetNamespace(cmp.Or(w.saved.GetNamespace(), metav1.NamespaceDefault))
	}
	return err
}

// put creates an entry's object, or updates the one of its name, and writes its status.
func (r *restorer) put(ctx context.Context, index int) error {
	defer r.report.advance()
	defer r.change(index, func(s *state) { s.pending = false })
	w, err := r.writerFor(index)
	if err != nil {
		return err
	}
	if err := r.ensureDependencies(ctx, w.saved); err != nil {
		return err
	}
	err = w.create(ctx)
	// An existing Service gives Invalid, as its IP is taken. Any object in a terminating namespace gives Forbidden.
	if apierrors.IsAlreadyExists(err) || apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		if updateErr := retry.RetryOnConflict(retry.DefaultRetry, func() error { return w.update(ctx) }); !apierrors.IsNotFound(updateErr) {
			return updateErr
		}
	}
	return err
}

// body is the saved object without what only a server sets.
func (w *writer) body(ctx context.Context) (body *unstructured.Unstructured, unfinished bool, err error) {
	body = w.saved.DeepCopy()
	RemoveServerFields(body)
	if kindOf(body) == kindPod && !isFromServer(w.saved) {
		if err := w.resolvePriority(ctx, body); err != nil {
			return nil, false, err
		}
	}
	linked, err := w.linkOwners(ctx, w.index, body, false)
	return body, !linked || w.hasPendingRef || wasApplied(w.saved), err
}

// wasApplied reports whether an object was written by server-side apply, so that its managed fields must be
// restored. A create makes us the manager of all fields, and the next apply would conflict.
func wasApplied(saved *unstructured.Unstructured) bool {
	return slices.ContainsFunc(children(saved.Object, "metadata", "managedFields"), func(manager fields) bool {
		return manager["operation"] == string(metav1.ManagedFieldsOperationApply)
	})
}

func (w *writer) create(ctx context.Context) error {
	body, unfinished, err := w.body(ctx)
	if err != nil {
		return err
	}
	ForCreate(body)
	var changes []string
	cachesLag := func(err error) bool { return apierrors.IsNotFound(err) && time.Now().Before(w.cachesReady) }
	for {
		var live *unstructured.Unstructured
		err := resources.RetryAdmission(ctx, cachesLag, func() (err error) {
			live, err = w.objects.Create(ctx, body, metav1.CreateOptions{FieldManager: fieldManager})
			return err
		})
		if err == nil {
			w.change(w.index, func(s *state) {
				s.uid, s.created, s.unfinished, s.terminating = live.GetUID(), true, unfinished, w.saved.GetDeletionTimestamp() != nil
			})
			for _, change := range changes {
				w.report.note(describe(w.saved), change)
			}
			return w.writeSubresources(ctx, live)
		}
		change := DropRejectedAllocation(body, err)
		if change == "" {
			return err
		}
		changes = append(changes, change)
	}
}

func (w *writer) update(ctx context.Context) error {
	live, err := w.objects.Get(ctx, w.saved.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	w.change(w.index, func(s *state) { s.uid = live.GetUID() })
	if w.saved.GetDeletionTimestamp() != nil {
		return nil // Keep the cluster's object, as the saved one was being deleted.
	}
	if WouldLoseValues(w.saved, live) {
		if kindOf(live) != kindSecret {
			w.report.note(describe(w.saved), "stays as the cluster has it, as the export lacks its secret values")
		}
		return nil
	}
	err = w.overwrite(ctx, live)
	// An immutable field differs, such as a pod's node or a claim's volume. Deleting
	// a namespace or CRD would delete other objects too.
	if kind := kindOf(live); (apierrors.IsInvalid(err) || errors.Is(err, errBeingDeleted)) && kind != kindNamespace && kind != kindCRD {
		return w.replace(ctx, live)
	}
	return err
}

func (w *writer) overwrite(ctx context.Context, live *unstructured.Unstructured) error {
	if live.GetDeletionTimestamp() != nil {
		return errBeingDeleted
	}
	if err := w.reload(); err != nil { // Its own UID is known now.
		return err
	}
	body, unfinished, err := w.body(ctx)
	if err != nil {
		return err
	}
	forUpdate(body, live)
	body.SetResourceVersion(live.GetResourceVersion())
	if live, err = w.objects.Update(ctx, body, metav1.UpdateOptions{FieldManager: fieldManager}); err != nil {
		return err
	}
	w.change(w.index, func(s *state) { s.unfinished = unfinished })
	return w.writeSubresources(ctx, live)
}

// replace deletes live and creates the saved object, but only after a dry run has shown that the name is the only conflict.
func (w *writer) replace(ctx context.Context, live *unstructured.Unstructured) error {
	body, _, err := w.body(ctx)
	if err != nil {
		return err
	}
	ForCreate(body)
	for {
		_, err := w.objects.Create(ctx, body, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil || apierrors.IsAlreadyExists(err) {
			break
		}
		if DropRejectedAllocation(body, err) == "" {
			return err
		}
	}
	if _, err = w.objects.Patch(ctx, live.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}); err == nil {
		err = w.objects.Delete(ctx, live.GetName(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	w.change(w.index, func(s *state) { s.uid = "" })
	if err := w.reload(); err != nil {
		return err
	}
	return w.create(ctx)
}

func (w *writer) writeSubresources(ctx context.Context, live *unstructured.Unstructured) (err error) {
	if spec := child(w.saved.Object, "spec"); kindOf(live) == kindPod && spec["ephemeralContainers"] != nil {
		copyKeys(child(live.Object, "spec"), spec, "ephemeralContainers")
		if live, err = w.objects.Update(ctx, live, metav1.UpdateOptions{FieldManager: fieldManager}, "ephemeralcontainers"); err != nil {
			return fmt.Errorf("add its ephemeral containers: %w", err)
		}
	}
	return w.writeStatus(ctx, live)
}

func (w *writer) writeStatus(ctx context.Context, live *unstructured.Unstructured) error {
	if !w.resource.HasStatus {
		return nil
	}
	if err := WriteStatus(ctx, w.objects, live, w.saved, fieldManager); err != nil {
		return fmt.Errorf("write its status: %w", err)
	}
	return nil
}

// WriteStatus gives live the saved status, as it applies in this cluster.
func WriteStatus(ctx context.Context, objects dynamic.ResourceInterface, live, saved *unstructured.Unstructured, manager string) error {
	status := statusFor(live, saved.DeepCopy())
	if len(status) == 0 || reflect.DeepEqual(status, child(live.Object, "status")) {
		return nil
	}
	live.Object["status"] = status
	live.SetManagedFields(nil) // The server keeps its own, and they are half of the request.
	_, err := objects.UpdateStatus(ctx, live, metav1.UpdateOptions{FieldManager: manager})
	return err
}

// finish updates an object's owners, UID references and managed fields, once the objects that it refers to exist.
func (r *restorer) finish(ctx context.Context, index int) error {
	w, err := r.writerFor(index)
	if err != nil {
		return err
	}
	linked, err := r.linkOwners(ctx, index, w.saved, !w.hasPendingRef)
	if err != nil {
		return err
	}
	if !linked && !w.hasPendingRef {
		r.report.note(describe(w.saved), "lost the link to an owner that neither the restore nor the cluster has")
	}
	r.change(index, func(s *state) { s.unfinished = w.hasPendingRef })
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := w.objects.Get(ctx, w.saved.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		data, err := json.Marshal(live.Object)
		if err != nil {
			return err
		}
		if live, _, err = r.mapUIDs(data); err != nil {
			return err
		}
		live.SetOwnerReferences(w.saved.GetOwnerReferences())
		if live, err = w.objects.Update(ctx, live, metav1.UpdateOptions{FieldManager: fieldManager}); err != nil {
			return err
		}
		if err := w.writeStatus(ctx, live); err != nil || !wasApplied(w.saved) {
			return err
		}
		return w.writeManagers(ctx)
	})
}

func (w *writer) writeManagers(ctx context.Context) error {
	patch, err := json.Marshal(fields{"metadata": fields{"managedFields": children(w.saved.Object, "metadata", "managedFields")}})
	if err == nil {
		_, err = w.objects.Patch(ctx, w.saved.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return err
}

// deleteAgain resumes a deletion that was in progress, so that the object is not counted together with its replacement.
func (r *restorer) deleteAgain(ctx context.Context, index int) error {
	w, err := r.writerFor(index)
	if err != nil {
		return err
	}
	err = w.objects.Delete(ctx, w.saved.GetName(), metav1.DeleteOptions{GracePeriodSeconds: w.saved.GetDeletionGracePeriodSeconds()})
	if apierrors.IsNotFound(err) {
		return nil // It has gone with its CRD.
	}
	return err
}
