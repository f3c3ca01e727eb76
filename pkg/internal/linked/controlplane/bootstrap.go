package controlplane

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/informers"
	rbacinformers "k8s.io/client-go/informers/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/auth/rbac/reconciliation"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"
)

// bootstrapWrites lists the writes that create the built-in objects of one kind.
type bootstrapWrites func(ctx context.Context, client kubernetes.Interface) []func() error

// bootstrapHooks replaces upstream's two start hooks that sleep for a second before
// their first try. The same objects are written at once and in parallel.
type bootstrapHooks struct {
	config *genericapiserver.Config
	hooks  map[string]bootstrapWrites
}

// disableSleepingHooks is called before the server is built, install after.
func disableSleepingHooks(config *genericapiserver.Config) bootstrapHooks {
	hooks := map[string]bootstrapWrites{}
	for _, hook := range []struct {
		name, group string
		replacement bootstrapWrites
	}{
		{rbacrest.PostStartHookName, rbacrest.RESTStorageProvider{}.GroupName(), bootstrapRBAC},
		{schedulingrest.PostStartHookName, schedulingrest.RESTStorageProvider{}.GroupName(), bootstrapPriorityClasses},
	} {
		// Upstream has no hook where RBAC, or the API group, is off.
		if !config.DisabledPostStartHooks.Has(hook.name) && config.MergedResourceConfig.AnyResourceForGroupEnabled(hook.group) {
			config.DisabledPostStartHooks.Insert(hook.name)
			hooks[hook.name] = hook.replacement
		}
	}
	return bootstrapHooks{config: config, hooks: hooks}
}

// install adds the replacements under upstream's names, which /readyz shows.
func (s bootstrapHooks) install(server *genericapiserver.GenericAPIServer, client kubernetes.Interface, caches informers.SharedInformerFactory) error {
	for name, writes := range s.hooks {
		s.config.DisabledPostStartHooks.Delete(name)
		err := server.AddPostStartHook(name, func(hook genericapiserver.PostStartHookContext) error {
			if err := writeAll(hook, writes(hook, client)); err != nil {
				return err
			}
			if name == rbacrest.PostStartHookName {
				awaitRBACCaches(hook, caches.Rbac().V1())
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func writeAll(ctx context.Context, writes []func() error) error {
	var group errgroup.Group
	group.SetLimit(32)
	for _, write := range writes {
		group.Go(func() error {
			var last error
			err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
				last = write()
				return last == nil, nil
			})
			// A hook's error is fatal to the process, so a stop must not count as one.
			if err != nil && ctx.Err() == nil {
				return fmt.Errorf("write a built-in object: %w", last)
			}
			return nil
		})
	}
	return group.Wait()
}

// bootstrapRBAC leaves out upstream's migrations of roles from before Kubernetes 1.14.
func bootstrapRBAC(_ context.Context, client kubernetes.Interface) []func() error {
	rbac, namespaces := client.RbacV1(), client.CoreV1().Namespaces()
	var writes []func() error
	role := func(role reconciliation.RuleOwner, modifier reconciliation.RuleOwnerModifier) {
		writes = append(writes, func() error {
			_, err := (&reconciliation.ReconcileRoleOptions{Role: role, Client: modifier, Confirm: true}).Run()
			return err
		})
	}
	binding := func(binding reconciliation.RoleBinding, modifier reconciliation.RoleBindingModifier) {
		writes = append(writes, func() error {
			_, err := (&reconciliation.ReconcileRoleBindingOptions{RoleBinding: binding, Client: modifier, Confirm: true}).Run()
			return err
		})
	}
	for _, r := range append(bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles()...) {
		role(reconciliation.ClusterRoleRuleOwner{ClusterRole: &r}, reconciliation.ClusterRoleModifier{Client: rbac.ClusterRoles()})
	}
	for _, b := range append(bootstrappolicy.ClusterRoleBindings(), bootstrappolicy.ControllerRoleBindings()...) {
		binding(reconciliation.ClusterRoleBindingAdapter{ClusterRoleBinding: &b}, reconciliation.ClusterRoleBindingClientAdapter{Client: rbac.ClusterRoleBindings()})
	}
	for _, roles := range bootstrappolicy.NamespaceRoles() {
		for _, r := range roles {
			role(reconciliation.RoleRuleOwner{Role: &r}, reconciliation.RoleModifier{Client: rbac, NamespaceClient: namespaces})
		}
	}
	for _, bindings := range bootstrappolicy.NamespaceRoleBindings() {
		for _, b := range bindings {
			binding(reconciliation.RoleBindingAdapter{RoleBinding: &b}, reconciliation.RoleBindingClientAdapter{Client: rbac, NamespaceClient: namespaces})
		}
	}
	return writes
}

// awaitRBACCaches waits until the authorizer knows the built-in roles and bindings of the cluster's
// scope. A controller that is refused before then backs off for a second.
func awaitRBACCaches(ctx context.Context, caches rbacinformers.Interface) {
	holds := func(informer cache.SharedIndexInformer, count int) bool {
		// Without RBAC authorization, nothing has started the informer.
		return !informer.HasSynced() || len(informer.GetStore().ListKeys()) >= count
	}
	roles := len(bootstrappolicy.ClusterRoles()) + len(bootstrappolicy.ControllerRoles())
	bindings := len(bootstrappolicy.ClusterRoleBindings()) + len(bootstrappolicy.ControllerRoleBindings())
	_ = wait.PollUntilContextTimeout(ctx, time.Millisecond, time.Second, true, func(context.Context) (bool, error) {
		return holds(caches.ClusterRoles().Informer(), roles) && holds(caches.ClusterRoleBindings().Informer(), bindings), nil
	})
}

func bootstrapPriorityClasses(ctx context.Context, client kubernetes.Interface) []func() error {
	var writes []func() error
	for _, class := range schedulingv1.SystemPriorityClasses() {
		writes = append(writes, func() error {
			classes := client.SchedulingV1().PriorityClasses()
			_, err := classes.Get(ctx, class.Name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				_, err = classes.Create(ctx, class, metav1.CreateOptions{})
			}
			return err
		})
	}
	return writes
}
