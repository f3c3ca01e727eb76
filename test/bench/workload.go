package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const parallelWrites = 8

// A workload is a number of pods, shared evenly among Deployments.
type workload struct {
	namespace   string
	deployments int
	pods        int
}

func createNamespace(ctx context.Context, client kubernetes.Interface, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return nil
}

// deleteNamespace returns when the namespace is gone.
func deleteNamespace(ctx context.Context, client kubernetes.Interface, name string) error {
	namespaces := client.CoreV1().Namespaces()
	if err := namespaces.Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return fmt.Errorf("delete namespace %s: %w", name, err)
	}
	for {
		if _, err := namespaces.Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("wait for namespace %s to go: %w", name, err)
		}
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return fmt.Errorf("namespace %s is still there: %w", name, err)
		}
	}
}

// deployment is the i-th one, in the shape that `kubectl create deployment` gives.
func (w workload) deployment(i int) *appsv1.Deployment {
	name := fmt.Sprintf("web-%d", i)
	labels := map[string]string{"app": name}
	replicas := int32(w.pods / w.deployments)
	if i < w.pods%w.deployments {
		replicas++
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "example.test/web:1"}}},
			},
		},
	}
}

// deploy creates the Deployments and returns when all are ready. It does not
// watch the pods, whose events would take CPU time from the subject.
func (w workload) deploy(ctx context.Context, client kubernetes.Interface) error {
	group, writeCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelWrites)
	for i := range w.deployments {
		group.Go(func() error {
			d := w.deployment(i)
			if _, err := client.AppsV1().Deployments(w.namespace).Create(writeCtx, d, metav1.CreateOptions{}); err != nil {
				return fmt.Errorf("create Deployment %s: %w", d.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return awaitDeployments(ctx, client, w.namespace, w.deployments)
}

// verify checks the Deployments' status against the pods. It costs the API server
// time and memory, so it comes after the figures are taken.
func (w workload) verify(ctx context.Context, client kubernetes.Interface) error {
	pods, err := client.CoreV1().Pods(w.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list pods: %w", err)
	}
	ready := 0
	for i := range pods.Items {
		if podReady(&pods.Items[i]) {
			ready++
		}
	}
	if ready < w.pods {
		return fmt.Errorf("the Deployments are ready, but only %d of %d pods are Ready on a node", ready, w.pods)
	}
	return nil
}
