package recording

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

func isClusterManaged(s state) bool {
	object := s.object
	return snapshot.IsClusterManaged(object.GroupVersionKind().GroupKind(),
		&metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), Labels: object.GetLabels(), Annotations: object.GetAnnotations()})
}

// Exact returns every change after the first state, with the whole object as the source had it. Only a Copier can make them.
func (f *File) Exact() (*trace.Trace, error) {
	exact := &trace.Trace{Length: f.Length}
	for s, err := range f.states() {
		if err != nil {
			return nil, err
		}
		// The restore creates these, but the check of the trace comes before it.
		if s.first && s.object.GroupVersionKind().GroupKind() == definitionKind {
			exact.Prerequisites = append(exact.Prerequisites, s.object)
		}
	}
	exact.Changes = func(yield func(trace.Change, error) bool) {
		for s, err := range f.states() {
			change := trace.Change{At: s.at, Action: trace.Apply, Object: s.object, Origin: s.origin()}
			switch {
			case err != nil:
			case s.first || isClusterManaged(s):
				continue
			case s.isForeign():
				change = s.foreignChange()
			case s.deleted:
				change.Action = trace.Delete
			}
			if !yield(change, err) {
				return
			}
		}
	}
	return exact, nil
}

// Copier gives a cluster's objects their recorded states, as the source's controllers did. The cluster's own have to be stopped.
type Copier struct {
	client dynamic.Interface
	// uids maps recorded UIDs to the cluster's.
	uids map[types.UID]types.UID
	// last has each object's recorded state, as the cluster has it now.
	last map[copyName][]byte
	// dependents has the objects that were seen before their owner, by its recorded UID.
	dependents map[types.UID][]dependent
}

type copyName struct {
	kind schema.GroupKind
	objectName
}

type dependent struct {
	resource resources.Resource
	name     copyName
}

func copyNameOf(object *unstructured.Unstructured) copyName {
	return copyName{object.GroupVersionKind().GroupKind(), nameOf(object)}
}

// Start finds the objects of the file's first state, which the cluster has by now.
func (c *Copier) Start(ctx context.Context, connection *rest.Config, f *File) (err error) {
	*c = Copier{uids: map[types.UID]types.UID{}, last: map[copyName][]byte{}, dependents: map[types.UID][]dependent{}}
	if c.client, err = dynamic.NewForConfig(connection); err != nil {
		return err
	}
	recorded := map[schema.GroupVersionKind]map[objectName]types.UID{}
	for s, err := range f.states() {
		if err != nil || !s.first {
			break // Exact has reported any error.
		}
		kind := s.object.GroupVersionKind()
		if recorded[kind] == nil {
			recorded[kind] = map[objectName]types.UID{}
		}
		recorded[kind][nameOf(s.object)] = s.object.GetUID()
		if c.last[copyNameOf(s.object)], err = s.object.MarshalJSON(); err != nil {
			return err
		}
	}
	if err := c.suspendQuotas(ctx); err != nil {
		return fmt.Errorf("clear the status of ResourceQuotas: %w", err)
	}
	return c.mapUIDs(ctx, connection, recorded)
}

// quotas have no status during a copy, and so do not apply. Admission would count an object on top of the recorded usage.
var quotas = corev1.SchemeGroupVersion.WithResource("resourcequotas")

func (c *Copier) suspendQuotas(ctx context.Context) error {
	return resources.Each(ctx, c.client.Resource(quotas).List, metav1.ListOptions{}, func(quota *unstructured.Unstructured) error {
		_, err := c.client.Resource(quotas).Namespace(quota.GetNamespace()).
			Patch(ctx, quota.GetName(), types.MergePatchType, []byte(`{"status":null}`), metav1.PatchOptions{FieldManager: fieldManager}, "status")
		return err
	})
}

func (c *Copier) mapUIDs(ctx context.Context, connection *rest.Config, recorded map[schema.GroupVersionKind]map[objectName]types.UID) error {
	kinds, err := discovery.NewDiscoveryClientForConfig(connection)
	if err != nil {
		return err
	}
	served, err := resources.Discover(ctx, kinds)
	if err != nil {
		return err
	}
	client, err := metadata.NewForConfig(connection)
	if err != nil {
		return err
	}
	for kind, uids := range recorded {
		resource, found := served.ForKind(kind)
		if !found {
			continue // The restore has skipped its objects, as every cluster has its own.
		}
		err := resources.Each(ctx, client.Resource(resource.GVR()).List, metav1.ListOptions{}, func(live *metav1.PartialObjectMetadata) error {
			if uid := uids[objectName{live.Name, live.Namespace}]; uid != "" {
				c.uids[uid] = live.UID
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("list %s: %w", resource, err)
		}
	}
	return nil
}

// localize decodes a recorded state with the cluster's UIDs, and without the owners that the cluster lacks.
func (c *Copier) localize(recorded []byte) (*unstructured.Unstructured, error) {
	original, err := decodeObject(recorded, objectName{})
	if err != nil {
		return nil, err
	}
	object, err := decodeObject(snapshot.ReplaceUIDs(recorded, func(uid []byte) []byte {
		if live, known := c.uids[types.UID(uid)]; known {
			return []byte(live)
		}
		return uid
	}), objectName{})
	if err != nil {
		return nil, err
	}
	owners := slices.DeleteFunc(original.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return c.uids[owner.UID] == "" })
	for index, owner := range owners {
		owners[index].UID = c.uids[owner.UID]
	}
	if object.SetOwnerReferences(owners); len(owners) == 0 {
		object.SetOwnerReferences(nil)
	}
	return object, nil
}
