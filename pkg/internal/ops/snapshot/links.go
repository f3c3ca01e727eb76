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

// translate puts this cluster's UIDs in place of the file's, and counts those that are still to come.
func (r *restorer) translate(data []byte) (object *unstructured.Unstructured, awaited int, err error) {
	object, err = decode(replaceUIDs(data, func(uid []byte) []byte {
		index, inFile := r.byUID[types.UID(uid)]
		if !inFile {
			return uid
		}
		s := r.state(index)
		if s.uid != "" {
			return []byte(s.uid)
		}
		if s.awaited {
			awaited++
		}
		return uid
	}))
	return object, awaited, err
}

// load returns an entry's object with the UIDs that are known so far, and
// reports whether it refers to an object that is still to come, be that itself.
func (r *restorer) load(index int) (saved *unstructured.Unstructured, awaits bool, err error) {
	data, err := r.json(index)
	if err != nil {
		return nil, false, err
	}
	saved, awaited, err := r.translate(data)
	if err != nil {
		return nil, false, err
	}
	if own, known := r.byUID[saved.GetUID()]; known && r.state(own).awaited && r.state(own).uid == "" {
		awaited-- // metadata.uid is no reference.
	}
	return saved, awaited > 0, nil
}

// linkOwners leaves saved only the owners that this cluster has, as the garbage
// collector would delete it for any other. An owner that the restore has not
// brought is looked for by name if search is set. It reports whether all are linked.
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

// provide makes the namespace and the account that an object cannot be created
// without. A filter may have left them out, and the controller that makes accounts is stopped.
func (r *restorer) provide(ctx context.Context, object *unstructured.Unstructured) error {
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
