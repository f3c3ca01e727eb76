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
	// shape, unless nil, changes each pod template.
	shape func(*corev1.PodTemplateSpec)
}

// inParallel calls write with each index below count, a few at a time.
func inParallel(ctx context.Context, count int, write func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelWrites)
	for i := range count {
		group.Go(func() error { return write(ctx, i) })
	}
	return group.Wait()
}

type creator[T object] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
}

func createEach[T object](ctx context.Context, client creator[T], count int, build func(int) T) error {
	return inParallel(ctx, count, func(ctx context.Context, i int) error {
		wanted := build(i)
		if _, err := client.Create(ctx, wanted, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("create %s: %w", wanted.GetName(), err)
		}
		return nil
	})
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

// deployment is the i-th one.
func (w workload) deployment(i int) *appsv1.Deployment {
	name := fmt.Sprintf("web-%d", i)
	pod := podTemplate(name)
	if w.shape != nil {
		w.shape(&pod)
	}
	replicas := int32(w.pods / w.deployments)
	if i < w.pods%w.deployments {
		replicas++
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: pod.Labels},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: selectorOf(&pod), Template: pod},
	}
}

// deploy creates the Deployments and returns when all are ready. It does not
// watch the pods, whose events would take CPU time from the subject.
func (w workload) deploy(ctx context.Context, client kubernetes.Interface) error {
	if err := createEach(ctx, client.AppsV1().Deployments(w.namespace), w.deployments, w.deployment); err != nil {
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
