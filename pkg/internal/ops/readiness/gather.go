package readiness

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

// Scope chooses the workloads to judge. The zero value chooses all.
type Scope struct {
	Namespace string
	// Selector, unless nil, is for the labels of workloads and bare pods. A workload's pods need not match.
	Selector labels.Selector
	// Goals add objects of any type to the workloads.
	Goals []Goal
}

// Client reads a cluster. Without Dynamic, custom workloads, APIServices and goals are left out.
type Client struct {
	Typed   kubernetes.Interface
	Dynamic dynamic.Interface
}

// Objects are all those of the scope's namespace, whatever its selector, and all nodes.
type Objects struct {
	Scope                  Scope
	Deployments            []*appsv1.Deployment
	StatefulSets           []*appsv1.StatefulSet
	DaemonSets             []*appsv1.DaemonSet
	ReplicaSets            []*appsv1.ReplicaSet
	ReplicationControllers []*corev1.ReplicationController
	Jobs                   []*batchv1.Job
	Pods                   []*corev1.Pod
	Nodes                  []*corev1.Node
	Claims                 []*corev1.PersistentVolumeClaim
	// Custom are the custom workloads, and ScalePaths say where each kind keeps its replicas.
	Custom      []*unstructured.Unstructured
	ScalePaths  map[schema.GroupKind]apiextensionsv1.CustomResourceSubresourceScale
	Services    []*corev1.Service
	APIServices []*unstructured.Unstructured
	// Fleets are the NodeFleets. They are known only if fleetsServed is true, and they are not hidden.
	Fleets []*unstructured.Unstructured
	// Events are the warnings only.
	Events []*corev1.Event
	// Hidden names the optional resources that the user may not list, such as nodes.
	Hidden []string

	fleetsServed bool
	goals        []*resolvedGoal
	goalObjects  []goalObject
}

func (o *Objects) add(object runtime.Object) {
	switch object := object.(type) {
	case *appsv1.Deployment:
		o.Deployments = append(o.Deployments, object)
	case *appsv1.StatefulSet:
		o.StatefulSets = append(o.StatefulSets, object)
	case *appsv1.DaemonSet:
		o.DaemonSets = append(o.DaemonSets, object)
	case *appsv1.ReplicaSet:
		o.ReplicaSets = append(o.ReplicaSets, object)
	case *corev1.ReplicationController:
		o.ReplicationControllers = append(o.ReplicationControllers, object)
	case *batchv1.Job:
		o.Jobs = append(o.Jobs, object)
	case *corev1.Pod:
		o.Pods = append(o.Pods, object)
	case *corev1.Node:
		o.Nodes = append(o.Nodes, object)
	case *corev1.PersistentVolumeClaim:
		o.Claims = append(o.Claims, object)
	case *corev1.Service:
		o.Services = append(o.Services, object)
	case *unstructured.Unstructured:
		o.Custom = append(o.Custom, object)
	case *corev1.Event:
		o.Events = append(o.Events, object)
	}
}

// Gather reads the objects, without their managed fields. It sees every write made before the call.
func Gather(ctx context.Context, client Client, scope Scope) (*Objects, error) {
	if err := scope.check(ctx, client.Typed); err != nil {
		return nil, err
	}
	objects := &Objects{Scope: scope}
	sources, err := objects.verdictSources(ctx, client)
	if err != nil {
		return nil, err
	}
	sources = append(sources, diagnosisSources(client.Typed, scope.Namespace)...)
	if _, err := objects.read(ctx, sources, dropManagedFields); err != nil {
		return nil, err
	}
	return objects, nil
}

// verdictSources returns all that decide the state, and records in o what it learns of their types.
func (o *Objects) verdictSources(ctx context.Context, client Client) ([]source, error) {
	builtIn := stateSources(client.Typed, o.Scope.Namespace)
	if client.Dynamic == nil {
		return builtIn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	served, err := resources.Discover(ctx, client.Typed.Discovery())
	if err != nil && (!apierrors.IsForbidden(err) || len(o.Scope.Goals) > 0) {
		return nil, err
	}
	custom, err := o.customSources(ctx, client, served)
	if err != nil {
		return nil, err
	}
	goals, err := o.goalSources(ctx, client, served)
	return slices.Concat(builtIn, custom, apiServiceSources(client, o.Scope.Namespace), o.fleetSources(client, served), goals), err
}

// check rejects a namespace that does not exist, which would otherwise count as ready.
func (s Scope) check(ctx context.Context, client kubernetes.Interface) error {
	if s.Namespace == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := client.CoreV1().Namespaces().Get(ctx, s.Namespace, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("namespace %q does not exist: see `kubectl get namespaces`", s.Namespace)
	case err != nil && !apierrors.IsForbidden(err):
		return fmt.Errorf("read namespace %q: %w", s.Namespace, err)
	}
	return nil
}

// read adds the sources' objects, and returns the list of each, which is nil if listing it is forbidden.
func (o *Objects) read(ctx context.Context, sources []source, trim func(runtime.Object)) ([]*metainternalversion.List, error) {
	lists := make([]*metainternalversion.List, len(sources))
	// client-go would log each request that the first failure cancels.
	group, ctx := errgroup.WithContext(logr.NewContext(ctx, logr.Discard()))
	for index, source := range sources {
		group.Go(func() (err error) {
			lists[index], err = source.list(ctx, trim)
			if source.optional && apierrors.IsForbidden(err) {
				return nil
			}
			return err
		})
	}
	switch err := group.Wait(); {
	case apierrors.IsForbidden(err) && o.Scope.Namespace == "":
		return nil, fmt.Errorf("%w; get that right, or keep to one namespace with --namespace", err)
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("%w; get the right to list pods, workloads and the types of --for there", err)
	case err != nil:
		return nil, err
	}
	for index, list := range lists {
		if list == nil {
			o.Hidden = append(o.Hidden, sources[index].resource)
			continue
		}
		for _, object := range list.Items {
			sources[index].store(o, object)
		}
	}
	return lists, nil
}

const (
	resourceNodes                  = "nodes"
	resourceReplicationControllers = "replicationcontrollers"
	pageSize                       = 2500
	requestTimeout                 = time.Minute
)

// source is one resource of the API.
type source struct {
	resource string
	// optional is true if a verdict does not need this resource.
	optional bool
	fields   string
	// store puts an object into its field. By default its Go type chooses that.
	store func(*Objects, runtime.Object)
	page  pager.ListPageFunc
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

type typedClient[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newSource[List runtime.Object](s source, client typedClient[List]) source {
	if s.store == nil {
		s.store = (*Objects).add
	}
	s.watch = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.FieldSelector = s.fields
		return client.Watch(ctx, options)
	}
	s.page = func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	}
	return s
}

// stateSources decide whether workloads are done.
func stateSources(client kubernetes.Interface, namespace string) []source {
	return []source{
		newSource(source{resource: "deployments"}, client.AppsV1().Deployments(namespace)),
		newSource(source{resource: "statefulsets"}, client.AppsV1().StatefulSets(namespace)),
		newSource(source{resource: "daemonsets"}, client.AppsV1().DaemonSets(namespace)),
		newSource(source{resource: "replicasets"}, client.AppsV1().ReplicaSets(namespace)),
		newSource(source{resource: resourceReplicationControllers, optional: true}, client.CoreV1().ReplicationControllers(namespace)),
		newSource(source{resource: "jobs"}, client.BatchV1().Jobs(namespace)),
		newSource(source{resource: "pods"}, client.CoreV1().Pods(namespace)),
		newSource(source{resource: resourceNodes, optional: true}, client.CoreV1().Nodes()),
	}
}

// diagnosisSources are needed only to explain why workloads are not done.
func diagnosisSources(client kubernetes.Interface, namespace string) []source {
	return []source{
		newSource(source{resource: "persistentvolumeclaims", optional: true}, client.CoreV1().PersistentVolumeClaims(namespace)),
		newSource(source{resource: "events", optional: true, fields: "type=" + corev1.EventTypeWarning}, client.CoreV1().Events(namespace)),
	}
}

// list trims page by page, so that the full objects are never all in memory. It sets no
// resourceVersion, as any value would allow a stale response.
func (s source) list(ctx context.Context, trim func(runtime.Object)) (*metainternalversion.List, error) {
	list := &metainternalversion.List{}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		page, err := s.page(ctx, options)
		if err == nil {
			list.ResourceVersion = page.(metav1.ListInterface).GetResourceVersion()
		}
		return page, err
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 1
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{FieldSelector: s.fields}, func(object runtime.Object) error {
		trim(object)
		list.Items = append(list.Items, object)
		return nil
	})
	// A CRD may be deleted, and its objects with it.
	if err != nil && (!s.optional || !apierrors.IsNotFound(err)) {
		return nil, fmt.Errorf("list %s: %w", s.resource, err)
	}
	return list, nil
}

func dropManagedFields(object runtime.Object) {
	if object, ok := object.(metav1.Object); ok {
		object.SetManagedFields(nil)
	}
}
