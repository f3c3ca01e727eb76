package scale

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

const (
	// maxRounds bounds how often Apply plans again after name collisions.
	maxRounds = 10
	// terminationTimeout is twice a pod's default grace period.
	terminationTimeout = time.Minute
)

// Apply scales the group to the requested size, and fails if any write fails. It does not wait for objects to become
// ready or to be deleted. connection should have no rate limit. progress may be nil. It is never called concurrently,
// is first called with done 0, and is not called if there is nothing to do.
func (j *Job) Apply(ctx context.Context, connection *rest.Config, progress func(done, total int)) error {
	objects, err := j.connect(ctx, connection)
	if err != nil {
		return err
	}
	selector := GroupLabel + "=" + j.name
	done := 0
	for range maxRounds {
		p, err := j.nextPlan(ctx, objects, selector)
		if err != nil || p.size() == 0 {
			return err
		}
		if len(p.remove) > 0 && j.growOnly {
			return fmt.Errorf("that would delete %d of group %s: give --replicas if you mean to", len(p.remove), j.name)
		}
		total := done + p.size()
		advance := func(by int) {
			if done += by; progress != nil {
				progress(done, total)
			}
		}
		advance(0)
		if len(p.remove) > 0 {
			return j.remove(ctx, objects, p.remove, advance)
		}
		complete, err := j.create(ctx, objects, p.create, advance)
		if err != nil || complete {
			return err
		}
		// A name is taken by an object outside the group, or by a member that a concurrent scale has just
		// created. Only now is it worth listing the objects outside the group too.
		selector = ""
	}
	return fmt.Errorf("another program keeps taking the names of group %s: try again when it has finished", j.name)
}

// nextPlan plans from the cluster's objects. A group with no serial numbers has to wait for its one name to be free.
func (j *Job) nextPlan(ctx context.Context, objects collection, selector string) (plan, error) {
	deadline := time.Now().Add(terminationTimeout)
	for {
		found, err := j.list(ctx, objects, selector)
		if err != nil {
			return plan{}, fmt.Errorf("list %ss: %w", j.Noun(), err)
		}
		switch p, err := j.plan(found); {
		case !p.nameTerminating:
			return p, err
		case time.Now().After(deadline):
			return plan{}, fmt.Errorf("%s %s is still terminating after %s, so its name is taken: check its finalizers, or give a --serial-length above 0", j.Noun(), j.name, terminationTimeout)
		case !interrupt.Sleep(ctx, 200*time.Millisecond):
			return plan{}, fmt.Errorf("wait for the terminating %s %s to go: %w", j.Noun(), j.name, context.Cause(ctx))
		}
	}
}

func (j *Job) connect(ctx context.Context, connection *rest.Config) (collection, error) {
	typed := rest.CopyConfig(connection)
	typed.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(typed)
	if err != nil {
		return collection{}, err
	}
	if j.resource.collection != nil {
		return j.resource.collection(client, j.namespace), j.checkNamespace(ctx, client)
	}
	served, found, err := resources.DiscoverKind(ctx, client.Discovery(), j.kind)
	if err != nil {
		return collection{}, err
	}
	if !found {
		return collection{}, fmt.Errorf("the cluster has no kind %s in %s: install its CustomResourceDefinition, or correct the template", j.kind.Kind, j.kind.GroupVersion())
	}
	if err := j.setScope(served.Namespaced); err != nil {
		return collection{}, err
	}
	if err := j.checkNamespace(ctx, client); err != nil {
		return collection{}, err
	}
	return dynamicCollection(connection, served.GVR(), j.namespace)
}

// NoNamespaceError says that the group's namespace is not there.
type NoNamespaceError struct{ Namespace string }

func (e *NoNamespaceError) Error() string {
	return fmt.Sprintf("namespace %q does not exist", e.Namespace)
}

func (j *Job) checkNamespace(ctx context.Context, client kubernetes.Interface) error {
	if j.namespace == "" {
		return nil
	}
	namespace, err := client.CoreV1().Namespaces().Get(ctx, j.namespace, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &NoNamespaceError{Namespace: j.namespace}
	}
	if err == nil && namespace.DeletionTimestamp != nil && j.replicas > 0 {
		return fmt.Errorf("namespace %q is being deleted, with all its objects: give another --namespace, or create it again once it is gone", j.namespace)
	}
	// A user with rights in one namespace often may not read the namespace itself.
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("look up namespace %s: %w", j.namespace, err)
	}
	return nil
}

func (j *Job) list(ctx context.Context, objects collection, selector string) ([]existing, error) {
	var found []existing
	err := resources.Each(ctx, objects.list, metav1.ListOptions{LabelSelector: selector}, func(obj metav1.Object) error {
		found = append(found, existing{
			name:        obj.GetName(),
			uid:         obj.GetUID(),
			created:     obj.GetCreationTimestamp().Time,
			member:      obj.GetLabels()[GroupLabel] == j.name,
			terminating: obj.GetDeletionTimestamp() != nil,
		})
		return nil
	})
	return found, err
}

// create returns false if some names were already taken.
func (j *Job) create(ctx context.Context, objects collection, indexes []int, advance func(int)) (complete bool, err error) {
	var taken atomic.Bool
	err = writeAll(ctx, len(indexes), advance, func(i int) outcome {
		obj, err := j.object(indexes[i])
		if err == nil {
			err = objects.create(ctx, obj)
		}
		if apierrors.IsAlreadyExists(err) {
			taken.Store(true)
			return outcome{skipped: true}
		}
		return outcome{name: j.nameAt(indexes[i]), err: err}
	})
	if err != nil {
		return false, fmt.Errorf("create %ss: %w", j.Noun(), err)
	}
	return !taken.Load(), nil
}

func (j *Job) remove(ctx context.Context, objects collection, members []existing, advance func(int)) error {
	err := writeAll(ctx, len(members), advance, func(i int) outcome {
		// The UID precondition protects an object of the same name that was created since the list.
		options := metav1.NewPreconditionDeleteOptions(string(members[i].uid))
		err := objects.remove(ctx, members[i].name, *options)
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			err = nil
		}
		return outcome{name: members[i].name, err: err}
	})
	if err != nil {
		return fmt.Errorf("delete %ss: %w", j.Noun(), err)
	}
	return nil
}

// collection is the objects of one kind in one namespace.
type collection struct {
	list   pager.ListPageFunc
	create func(context.Context, object) error
	remove func(context.Context, string, metav1.DeleteOptions) error
}

type typedClient[Object object, List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Create(context.Context, Object, metav1.CreateOptions) (Object, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

func collectionOf[Object object, List runtime.Object](client typedClient[Object, List]) collection {
	return collection{
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		create: func(ctx context.Context, obj object) error {
			_, err := client.Create(ctx, obj.(Object), metav1.CreateOptions{})
			return err
		},
		remove: client.Delete,
	}
}
