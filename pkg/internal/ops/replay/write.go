package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

const (
	fieldManager = "kwokctl-replay"
	// retryTimeout is how long, in real time, admission's caches or discovery may lag behind an earlier change.
	retryTimeout = 10 * time.Second
)

var errNotServed = errors.New("the cluster has no such kind")

// written is an object that a replay has made.
type written struct {
	origin string
	// spawns is true of a CronJob, whose Jobs are awaited in its place.
	spawns bool
}

// describe names a change's object, and its place in the file.
func describe(change trace.Change) string {
	name := path.Join(change.Object.GetNamespace(), cmp.Or(change.Object.GetName(), change.Object.GetGenerateName()+"*"))
	return withOrigin(change.Origin, cmp.Or(change.Object.GetKind(), change.Resource.Resource)+" "+name)
}

func withOrigin(origin, text string) string {
	if origin == "" {
		return text
	}
	return origin + ": " + text
}

// isRefusal is false of an error that the next change would have too, such as a closed port.
func isRefusal(err error) bool {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return answered || errors.Is(err, errNotServed)
}

func (r *Replay) resourceOf(change trace.Change) (resources.Resource, error) {
	if change.Resource.Empty() {
		kind := change.Object.GroupVersionKind()
		if resource, served := r.served.ForKind(kind); served {
			return resource, nil
		}
		return resources.Resource{}, fmt.Errorf("%w in %s: install its CustomResourceDefinition first", errNotServed, kind.GroupVersion())
	}
	index := slices.IndexFunc(r.served.Resources, func(resource resources.Resource) bool { return resource.GVR() == change.Resource })
	if index < 0 {
		return resources.Resource{}, fmt.Errorf("%w in %s: install its CustomResourceDefinition first", errNotServed, change.Resource.GroupVersion())
	}
	return r.served.Resources[index], nil
}

func namespaceOf(change trace.Change, resource resources.Resource) string {
	if !resource.Namespaced {
		return ""
	}
	return cmp.Or(change.Object.GetNamespace(), metav1.NamespaceDefault)
}

// write makes one change, and notes what has to be awaited of it.
func (r *Replay) write(ctx context.Context, change trace.Change) error {
	began := time.Now()
	transient := func(err error) bool {
		return (manifest.IsTransient(err) || errors.Is(err, errNotServed)) && time.Since(began) < retryTimeout
	}
	return resources.RetryAdmission(ctx, transient, func() error {
		resource, err := r.resourceOf(change)
		if err != nil {
			// The trace has defined the kind, or the check would have failed.
			served, failure := resources.Discover(ctx, r.typed.Discovery())
			if failure == nil {
				r.served = served
			}
			return cmp.Or(failure, err)
		}
		if r.options.Write != nil {
			return r.options.Write(ctx, resource, change)
		}
		if change.Object, err = r.withOwners(ctx, change.Object); err != nil {
			return err
		}
		stored, err := send(ctx, r.dynamic.Resource(resource.GVR()), change, namespaceOf(change, resource), nil)
		if err == nil && stored != nil {
			r.note(change, resource, stored)
		}
		return err
	})
}

// withOwners fills in the UIDs that an object's owner references lack, and drops those whose owner has gone.
func (r *Replay) withOwners(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	wanted := object.GetOwnerReferences()
	if !slices.ContainsFunc(wanted, func(owner metav1.OwnerReference) bool { return owner.UID == "" }) {
		return object, nil
	}
	var owners []metav1.OwnerReference
	for _, owner := range wanted {
		if resource, served := r.served.ForKind(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)); served && owner.UID == "" {
			stored, err := r.metadata.Resource(resource.GVR()).Namespace(namespaceOf(trace.Change{Object: object}, resource)).Get(ctx, owner.Name, metav1.GetOptions{})
			if err == nil {
				owner.UID = stored.UID
			} else if !apierrors.IsNotFound(err) {
				return object, err
			}
		}
		if owner.UID != "" {
			owners = append(owners, owner)
		}
	}
	object = object.DeepCopy()
	object.SetOwnerReferences(owners)
	return object, nil
}

func (r *Replay) note(change trace.Change, resource resources.Resource, stored *unstructured.Unstructured) {
	kind, watched := resource.GVK().GroupKind(), resource.GVR()
	policy, _, _ := unstructured.NestedString(stored.Object, "spec", "restartPolicy")
	_, timed := trace.RunTime(stored.Object)
	switch {
	case kind == cronJobKind:
		watched = jobs
	case kind == jobKind, change.Finishes, kind == podKind && timed && policy != "Always":
	default:
		return
	}
	r.watched.Insert(watched)
	r.written[stored.GetUID()] = written{origin: change.Origin, spawns: kind == cronJobKind}
}

// send returns the stored object, or nil after a deletion.
func send(ctx context.Context, resource dynamic.NamespaceableResourceInterface, change trace.Change, namespace string, dryRun []string) (*unstructured.Unstructured, error) {
	client, object := resource.Namespace(namespace), change.Object
	if object.GetNamespace() != namespace {
		object = object.DeepCopy()
		object.SetNamespace(namespace)
	}
	switch change.Action {
	case trace.Create:
		return client.Create(ctx, object, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
	case trace.Apply:
		return client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true, DryRun: dryRun})
	case trace.Patch:
		var subresources []string
		if change.Subresource != "" {
			subresources = []string{change.Subresource}
		}
		return client.Patch(ctx, object.GetName(), change.PatchType, change.Patch, metav1.PatchOptions{FieldManager: fieldManager, DryRun: dryRun}, subresources...)
	}
	err := client.Delete(ctx, object.GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground), DryRun: dryRun})
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return nil, err
}

// createPrerequisites creates the missing namespaces, and what else the trace needs.
func (r *Replay) createPrerequisites(ctx context.Context) error {
	var objects []*unstructured.Unstructured
	for _, name := range sets.List(r.missingNamespaces) {
		namespace := &unstructured.Unstructured{}
		namespace.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: namespaceKind.Kind})
		namespace.SetName(name)
		objects = append(objects, namespace)
	}
	for _, object := range append(objects, r.trace.Prerequisites...) {
		change := scale(trace.Change{Action: trace.Create, Object: object}, r.options.Speed)
		if err := r.write(ctx, change); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create %s: %w", describe(change), err)
		}
	}
	return nil
}
