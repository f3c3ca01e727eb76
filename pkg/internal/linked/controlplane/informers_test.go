package controlplane

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

type watchFunc func(context.Context, metav1.ListOptions) (watch.Interface, error)

// testSharedObjects holds the watches of an informer client against those of an ordinary one.
func testSharedObjects(t *testing.T, host *Host, connection *rest.Config) {
	const namespace = "sharing"
	ctx, create := t.Context(), metav1.CreateOptions{}
	connection = rest.CopyConfig(connection)
	connection.QPS = -1
	var ordinary kubernetes.Interface = testutil.Must(kubernetes.NewForConfig(connection))(t)
	shared := testutil.Must(host.InformerClient(connection))(t)
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Labels: map[string]string{"test": namespace}}
	}
	made := testutil.Must(ordinary.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named(namespace)}, create))(t)
	spec := corev1.PodSpec{ServiceAccountName: "own", SchedulerName: "none", Containers: []corev1.Container{{Name: "app", Image: "example.test/app"}}}
	testutil.Must(ordinary.CoreV1().ServiceAccounts(namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("own")}, create))(t)
	pods := ordinary.CoreV1().Pods(namespace)
	testutil.Must(pods.Create(ctx, &corev1.Pod{ObjectMeta: named("a"), Spec: spec}, create))(t)

	t.Run("events are the same but for managed fields", func(t *testing.T) {
		finished := testutil.Must(pods.Patch(ctx, "a", types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`), metav1.PatchOptions{}, "status"))(t)
		testutil.NoError(t, pods.Delete(ctx, finished.Name, metav1.DeleteOptions{}))
		testutil.Must(ordinary.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: named("a")}, create))(t)
		testutil.NoError(t, ordinary.CoreV1().Nodes().Delete(ctx, "a", metav1.DeleteOptions{}))
		testutil.Must(ordinary.CoordinationV1().Leases(namespace).Create(ctx, &coordinationv1.Lease{ObjectMeta: named("a")}, create))(t)
		testutil.Must(ordinary.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{ObjectMeta: named("a"), Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: named("").Labels}, Template: corev1.PodTemplateSpec{ObjectMeta: named(""), Spec: spec},
		}}, create))(t)

		for name, test := range map[string]struct {
			watch  func(kubernetes.Interface) watchFunc
			fields string
			last   watch.EventType
		}{
			"pods":             {watch: func(c kubernetes.Interface) watchFunc { return c.CoreV1().Pods("").Watch }, last: watch.Deleted},
			"unfinished pods":  {watch: func(c kubernetes.Interface) watchFunc { return c.CoreV1().Pods("").Watch }, last: watch.Deleted, fields: "status.phase!=Succeeded"},
			"nodes":            {watch: func(c kubernetes.Interface) watchFunc { return c.CoreV1().Nodes().Watch }, last: watch.Deleted},
			"leases":           {watch: func(c kubernetes.Interface) watchFunc { return c.CoordinationV1().Leases(namespace).Watch }, last: watch.Added},
			"deployments":      {watch: func(c kubernetes.Interface) watchFunc { return c.AppsV1().Deployments("").Watch }, last: watch.Modified},
			"replica sets":     {watch: func(c kubernetes.Interface) watchFunc { return c.AppsV1().ReplicaSets("").Watch }, last: watch.Modified},
			"an unshared kind": {watch: func(c kubernetes.Interface) watchFunc { return c.CoreV1().ServiceAccounts(namespace).Watch }, last: watch.Added},
		} {
			options := metav1.ListOptions{ResourceVersion: made.ResourceVersion, FieldSelector: test.fields}
			got, want := readUntil(t, test.watch(shared), options, test.last), readUntil(t, test.watch(ordinary), options, test.last)
			for _, event := range slices.Concat(got, want) {
				if object := event.Object.(metav1.Object); object.GetManagedFields() != nil {
					object.SetManagedFields(nil)
				}
			}
			if !equality.Semantic.DeepEqual(got, want) {
				t.Errorf("%s: %s", name, diff.Diff(want, got))
			}
		}
	})
	t.Run("informers hold one copy", func(t *testing.T) {
		testutil.Must(pods.Create(ctx, &corev1.Pod{ObjectMeta: named("b"), Spec: spec}, create))(t)
		held := func() *corev1.Pod {
			factory := informers.NewSharedInformerFactory(testutil.Must(kubernetes.NewForConfig(connection))(t), 0)
			lister := factory.Core().V1().Pods().Lister()
			testutil.NoError(t, host.shareObjects(factory, connection))
			factory.StartWithContext(t.Context())
			factory.WaitForCacheSync(t.Context().Done())
			return testutil.Must(lister.Pods(namespace).Get("b"))(t)
		}
		if first, second := held(), held(); first != second || first.ManagedFields != nil {
			t.Errorf("two informers hold %p and %p, with the managed fields %v", first, second, first.ManagedFields)
		}
	})
	t.Run("the server still refuses and ends watches", func(t *testing.T) {
		unauthorized := testutil.Must(host.InformerClient(host.apiServer.Load().connect(connection, &user.DefaultInfo{Name: "unauthorized"})))(t)
		if _, err := unauthorized.CoreV1().Pods("").Watch(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
			t.Errorf("a user with no rights got %v", err)
		}
		early := readUntil(t, shared.CoreV1().Pods("").Watch, metav1.ListOptions{
			ResourceVersion: "1000000000", ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan, SendInitialEvents: new(true),
		}, watch.Error)
		if err := apierrors.FromObject(early[0].Object); !apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
			t.Errorf("a watch from the future got %v", err)
		}
		brief := testutil.Must(shared.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{TimeoutSeconds: new(int64(1))}))(t)
		for event := range brief.ResultChan() {
			t.Errorf("with no nodes, got %v", event)
		}
	})
	t.Run("a reader that stalls holds nobody up, and misses nothing", func(t *testing.T) {
		const count = 300
		leases, options := ordinary.CoordinationV1().Leases(namespace), metav1.ListOptions{LabelSelector: "stalled"}
		options.ResourceVersion = testutil.Must(leases.List(ctx, options))(t).ResourceVersion
		stalled := testutil.Must(shared.CoordinationV1().Leases(namespace).Watch(ctx, options))(t)
		for i := range count {
			meta := metav1.ObjectMeta{Name: fmt.Sprint(i), Labels: map[string]string{"stalled": ""}}
			testutil.Must(leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: meta}, create))(t)
		}
		testutil.Must(leases.List(ctx, metav1.ListOptions{}))(t) // It waits for the watch cache.
		for next := 0; next < count; {
			event, open := <-stalled.ResultChan()
			if !open {
				stalled = testutil.Must(shared.CoordinationV1().Leases(namespace).Watch(ctx, options))(t)
				continue
			}
			if name := testutil.Must(cache.ObjectToName(event.Object))(t).Name; name != fmt.Sprint(next) {
				t.Fatalf("event %d is of %s", next, name)
			}
			options.ResourceVersion, next = event.Object.(metav1.Object).GetResourceVersion(), next+1
		}
		stalled.Stop()
	})
}

// readUntil returns a watch's events up to the first of a type.
func readUntil(t *testing.T, start watchFunc, options metav1.ListOptions, last watch.EventType) (events []watch.Event) {
	options.TimeoutSeconds = new(int64(60))
	watcher := testutil.Must(start(t.Context(), options))(t)
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if events = append(events, event); event.Type == last {
			return events
		}
	}
	t.Fatalf("the watch ended with no %s event: %v", last, events)
	return nil
}
