package replay

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

// maxDryRuns bounds how many objects the API server is asked to validate beforehand.
const maxDryRuns = 100

var (
	jobKind           = schema.GroupKind{Group: "batch", Kind: "Job"}
	cronJobKind       = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	podKind           = schema.GroupKind{Kind: "Pod"}
	namespaceKind     = schema.GroupKind{Kind: "Namespace"}
	priorityClassKind = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	definitionKind    = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

	jobs            = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}
	namespaces      = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	priorityClasses = schema.GroupVersionResource{Group: "scheduling.k8s.io", Version: "v1", Resource: "priorityclasses"}
)

// survey is what the check has learnt of a trace.
type survey struct {
	changes           int
	length            time.Duration
	missingNamespaces sets.Set[string]
}

// checker goes through a trace as Play will.
type checker struct {
	*Replay
	// present has the objects that exist at this point of the trace, for the resources that were asked about.
	present map[schema.GroupVersionResource]sets.Set[types.NamespacedName]
	// groups are those that the trace defines kinds in.
	groups sets.Set[string]
	// reported keeps one cause from being listed for many objects.
	reported sets.Set[string]
	dryRuns  int
	tried    map[schema.GroupVersionResource]int
	problems []string
}

func (r *Replay) check(ctx context.Context) error {
	c := &checker{
		Replay: r, present: map[schema.GroupVersionResource]sets.Set[types.NamespacedName]{},
		groups: sets.New[string](), reported: sets.New[string](), tried: map[schema.GroupVersionResource]int{},
	}
	r.missingNamespaces, r.length = sets.New[string](), scaled(r.trace.Length, r.options.Speed)
	for _, object := range r.trace.Prerequisites {
		if err := c.visit(ctx, trace.Change{Action: trace.Apply, Object: object}); err != nil {
			return err
		}
	}
	for change, err := range r.trace.Changes {
		if err == nil {
			err = c.visit(ctx, change)
		}
		if err != nil {
			return err
		}
		if len(c.problems) >= maxNamed {
			break
		}
		r.changes, r.length = r.changes+1, max(r.length, scaled(change.At, r.options.Speed))
	}
	if len(c.problems) > 0 {
		return fmt.Errorf("it cannot be replayed on this cluster, and nothing was changed:%s", listed(c.problems))
	}
	return nil
}

// report lists a problem, unless one with that key has been.
func (c *checker) report(change trace.Change, key, problem string) {
	if key == "" || !c.reported.Has(key) {
		c.reported.Insert(key)
		c.problems = append(c.problems, describe(change)+": "+problem)
	}
}

// visit fails only if the cluster cannot be asked.
func (c *checker) visit(ctx context.Context, change trace.Change) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	resource, err := c.resourceOf(change)
	if err != nil {
		if kind := change.Object.GroupVersionKind(); !c.groups.Has(kind.Group) && !c.groups.Has(change.Resource.Group) {
			c.report(change, kind.String()+change.Resource.String(), err.Error())
		} else if change.Object.GetNamespace() != "" {
			return c.needNamespace(ctx, change.Object.GetNamespace())
		}
		return nil
	}
	name := types.NamespacedName{Namespace: namespaceOf(change, resource), Name: change.Object.GetName()}
	present, err := c.objectsOf(ctx, resource.GVR())
	switch {
	case err != nil, change.Action == trace.Patch:
		return err
	case change.Action == trace.Delete:
		present.Delete(name)
		return nil
	case change.Action == trace.Create && present.Has(name):
		c.report(change, "", "it exists already, or comes twice: delete it, or use a new or reset cluster")
		return nil
	case resource.GVK().GroupKind() == definitionKind:
		group, _, _ := unstructured.NestedString(change.Object.Object, "spec", "group")
		c.groups.Insert(group).Delete("")
	}
	if name.Namespace != "" {
		if err := c.needNamespace(ctx, name.Namespace); err != nil {
			return err
		}
	}
	if c.options.Write != nil {
		present.Insert(name)
		return nil
	}
	if err := c.checkPriorityClasses(ctx, change); err != nil {
		return err
	}
	if present.Has(name) {
		return nil
	}
	if name.Name != "" {
		present.Insert(name)
	}
	return c.dryRun(ctx, change, resource, name.Namespace)
}

func (c *checker) objectsOf(ctx context.Context, resource schema.GroupVersionResource) (sets.Set[types.NamespacedName], error) {
	if present, known := c.present[resource]; known {
		return present, nil
	}
	present := sets.New[types.NamespacedName]()
	c.present[resource] = present
	err := resources.Each(ctx, c.metadata.Resource(resource).List, metav1.ListOptions{}, func(object *metav1.PartialObjectMetadata) error {
		present.Insert(types.NamespacedName{Namespace: object.Namespace, Name: object.Name})
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", resource.Resource, err)
	}
	return present, nil
}

func (c *checker) needNamespace(ctx context.Context, name string) error {
	present, err := c.objectsOf(ctx, namespaces)
	if err == nil && !present.Has(types.NamespacedName{Name: name}) {
		c.missingNamespaces.Insert(name)
	}
	return err
}

// checkPriorityClasses finds what the API server would refuse only in the pods.
func (c *checker) checkPriorityClasses(ctx context.Context, change trace.Change) error {
	for pod := range trace.PodsOf(change.Object.Object) {
		class, _, _ := unstructured.NestedString(pod, "spec", "priorityClassName")
		if class == "" {
			continue
		}
		present, err := c.objectsOf(ctx, priorityClasses)
		if err != nil {
			return err
		}
		if !present.Has(types.NamespacedName{Name: class}) {
			c.report(change, priorityClassKind.Kind+class, fmt.Sprintf("the cluster has no PriorityClass %q: create it, as with `kubectl create priorityclass %s --value 1000`", class, class))
		}
	}
	return nil
}

// dryRun has the API server validate the first objects of each resource. Other refusals may depend on earlier changes.
func (c *checker) dryRun(ctx context.Context, change trace.Change, resource resources.Resource, namespace string) error {
	const perResource = 20
	if c.dryRuns == maxDryRuns || c.tried[resource.GVR()] == perResource {
		return nil
	}
	c.dryRuns++
	c.tried[resource.GVR()]++
	if c.missingNamespaces.Has(namespace) {
		namespace = metav1.NamespaceDefault
	}
	// An apply reports an unknown field as an internal error.
	change.Action = trace.Create
	object, err := c.withOwners(ctx, change.Object)
	if change.Object = object; err == nil {
		_, err = send(ctx, c.dynamic.Resource(resource.GVR()), change, namespace, []string{metav1.DryRunAll})
	}
	switch {
	case slices.Contains([]metav1.StatusReason{metav1.StatusReasonInvalid, metav1.StatusReasonBadRequest}, apierrors.ReasonForError(err)):
		c.report(change, resource.String(), err.Error())
	case !isRefusal(err):
		return err
	}
	return nil
}
