package snapshot

import (
	"context"
	"path"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// mapUIDs replaces the file's UIDs with this cluster's, and counts those whose objects are not restored yet.
func (r *restorer) mapUIDs(data []byte) (object *unstructured.Unstructured, pending int, err error) {
	object, err = decode(ReplaceUIDs(data, func(uid []byte) []byte {
		index, inFile := r.byUID[types.UID(uid)]
		if !inFile {
			return uid
		}
		s := r.state(index)
		if s.uid != "" {
			return []byte(s.uid)
		}
		if s.pending {
			pending++
		}
		return uid
	}))
	return object, pending, err
}

// load returns an entry's object with the UIDs that are known so far. It reports whether the
// object refers to one that is not restored yet, which may be itself.
func (r *restorer) load(index int) (saved *unstructured.Unstructured, hasPendingRef bool, err error) {
	data, err := r.json(index)
	if err != nil {
		return nil, false, err
	}
	saved, pending, err := r.mapUIDs(data)
	if err != nil {
		return nil, false, err
	}
	if own, known := r.byUID[saved.GetUID()]; known && r.state(own).pending && r.state(own).uid == "" {
		pending-- // metadata.uid is not a reference.
	}
	return saved, pending > 0, nil
}

// linkOwners removes references to owners that this cluster lacks, as the garbage collector would delete the object. If search
// is set, an owner that was not restored is looked up by name. It reports whether all owners were found.
func (r *restorer) linkOwners(ctx context.Context, index int, saved *unstructured.Unstructured, search bool) (bool, error) {
	owners := saved.GetOwnerReferences()
	if len(owners) == 0 {
		return true, nil
	}
	var restored []types.UID
	for _, uid := range r.entries[index].references {
		if other, inFile := r.byUID[uid]; inFile {
			restored = append(restored, r.state(other).uid)
		}
	}
	var linked []metav1.OwnerReference
	for _, owner := range owners {
		var err error
		switch {
		case slices.Contains(restored, owner.UID):
		case search:
			if owner.UID, err = r.findOwner(ctx, owner, saved.GetNamespace()); err != nil {
				return false, err
			}
		default:
			owner.UID = ""
		}
		if owner.UID != "" {
			linked = append(linked, owner)
		}
	}
	saved.SetOwnerReferences(linked)
	return len(linked) == len(owners), nil
}

// findOwner returns "" if there is none.
func (r *restorer) findOwner(ctx context.Context, owner metav1.OwnerReference, namespace string) (types.UID, error) {
	found, served := r.served.Preferred(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
	if !served || owner.Name == "" || found.Namespaced && namespace == "" {
		return "", nil
	}
	return r.onlyOnce(path.Join("find", found.String(), namespace, owner.Name), func() (types.UID, error) {
		live, err := r.clientFor(found, namespace).Get(ctx, owner.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return "", nil
		} else if err != nil {
			return "", err
		}
		return live.GetUID(), nil
	})
}

// ensureDependencies creates the Namespace and ServiceAccount that an object needs. A filter may have
// left them out, and the ServiceAccount controller is stopped.
func (r *restorer) ensureDependencies(ctx context.Context, object *unstructured.Unstructured) error {
	namespace := object.GetNamespace()
	if namespace == "" {
		return nil
	}
	if err := r.ensure(ctx, kindNamespace, "", namespace); err != nil || kindOf(object) != kindPod {
		return err
	}
	account := text(object, "spec", "serviceAccountName")
	if account == "" {
		account = "default"
	}
	return r.ensure(ctx, "ServiceAccount", namespace, account)
}

func (r *restorer) ensure(ctx context.Context, kind, namespace, name string) error {
	_, err := r.onlyOnce(path.Join("make", kind, namespace, name), func() (types.UID, error) {
		found, _ := r.served.ForKind(schema.GroupVersionKind{Version: "v1", Kind: kind})
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(found.GVK())
		object.SetName(name)
		if _, err := r.clientFor(found, namespace).Create(ctx, object, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return "", err
		}
		return "", nil
	})
	return err
}

func (r *restorer) onlyOnce(key string, do func() (types.UID, error)) (types.UID, error) {
	first, _ := r.once.LoadOrStore(key, sync.OnceValues(do))
	return first.(func() (types.UID, error))()
}
