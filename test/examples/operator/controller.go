package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/kwokctl/kwokctl/test/examples/operator/api/v1"
)

type reconciler struct {
	client client.Client
}

func addController(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&v1.Site{}).Owns(&appsv1.Deployment{}).
		Complete(reconcile.AsReconciler(manager.GetClient(), reconciler{client: manager.GetClient()}))
}

func (r reconciler) Reconcile(ctx context.Context, site *v1.Site) (ctrl.Result, error) {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: site.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, r.client, deployment, func() error {
		shape(&deployment.Spec, site)
		return ctrl.SetControllerReference(site, deployment, r.client.Scheme())
	})
	if err != nil || site.Status.ReadyReplicas == deployment.Status.ReadyReplicas {
		return ctrl.Result{}, err
	}
	site.Status.ReadyReplicas = deployment.Status.ReadyReplicas
	return ctrl.Result{}, client.IgnoreNotFound(r.client.Status().Update(ctx, site))
}

// shape sets the fields that a Site decides, and keeps the API server's defaults.
func shape(spec *appsv1.DeploymentSpec, site *v1.Site) {
	labels := map[string]string{"example.test/site": site.Name}
	spec.Replicas = &site.Spec.Replicas
	spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
	spec.Template.Labels = labels
	if len(spec.Template.Spec.Containers) == 0 {
		spec.Template.Spec.Containers = []corev1.Container{{Name: "web"}}
	}
	spec.Template.Spec.Containers[0].Image = site.Spec.Image
}
