package inject

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
)

// Change is an edit of one object's fault annotations. A nil value removes one.
type Change struct {
	Object      metav1.ObjectMeta
	Annotations map[string]*string
}

// Name is the object's name, with its namespace if it has one.
func (c Change) Name() string { return nameOf(c.Object) }

// Set gives each object the fault.
func Set(objects []metav1.ObjectMeta, given fault.Fault) []Change {
	changes := make([]Change, len(objects))
	for index, object := range objects {
		changes[index] = Change{object, map[string]*string{given.Type.Annotation(): new(given.Value())}}
	}
	return changes
}

// Clear removes the fault of one type, or with an empty type all faults, from the objects that have any.
func Clear(objects []metav1.ObjectMeta, only fault.Type) []Change {
	var changes []Change
	for _, object := range objects {
		removed := map[string]*string{}
		for _, key := range fault.Keys(object.Annotations) {
			if only == "" || key == only.Annotation() {
				removed[key] = nil
			}
		}
		if len(removed) > 0 {
			changes = append(changes, Change{object, removed})
		}
	}
	return changes
}

// Apply makes the changes in parallel, and returns those that were made. It ignores objects that have been deleted meanwhile.
func Apply(ctx context.Context, client metadata.Interface, kind Kind, changes []Change) ([]Change, error) {
	var (
		writes errgroup.Group
		mu     sync.Mutex
		failed int
		made   = make([]bool, len(changes))
	)
	writes.SetLimit(32)
	for index, change := range changes {
		writes.Go(func() error {
			patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": change.Annotations}})
			if err == nil {
				_, err = kind.client(client, change.Object.Namespace).Patch(ctx, change.Object.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			}
			if made[index] = err == nil; err == nil || apierrors.IsNotFound(err) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			failed++
			return fmt.Errorf("%s: %w", change.Name(), err)
		})
	}
	err := writes.Wait()
	if err != nil {
		err = fmt.Errorf("%d of %d %ss could not be changed, among them %w", failed, len(changes), kind.Name, err)
	}
	var done []Change
	for index, change := range changes {
		if made[index] {
			done = append(done, change)
		}
	}
	return done, err
}

// Active is a fault that an object has. It is also the output of `get faults -o json`.
type Active struct {
	Kind      string     `json:"kind"`
	Namespace string     `json:"namespace,omitempty"`
	Name      string     `json:"name"`
	Type      fault.Type `json:"type"`
	// Until is absent for a fault that lasts until it is cleared.
	Until time.Time `json:"until,omitzero"`
}

// List returns the faults that have not ended, and a warning for each annotation that is not valid.
func List(ctx context.Context, client metadata.Interface, now time.Time) (active []Active, warnings []string, err error) {
	active = []Active{}
	for _, kind := range Kinds() {
		objects, err := kind.list(ctx, client, metav1.NamespaceAll, "")
		if err != nil {
			return nil, nil, err
		}
		for _, object := range objects {
			faults, err := fault.Read(object.Annotations, kind.Types)
			if err != nil {
				warnings = append(warnings, fmt.Sprintf("%s %s: %v", kind.Name, nameOf(object), err))
			}
			for _, f := range slices.DeleteFunc(faults, func(f fault.Fault) bool { return f.Over(now) }) {
				if f.For > 0 {
					f.Until = now.Add(f.For) // The simulator has not set the end time yet.
				}
				active = append(active, Active{Kind: kind.Name, Namespace: object.Namespace, Name: object.Name, Type: f.Type, Until: f.Until})
			}
		}
	}
	return active, warnings, nil
}
