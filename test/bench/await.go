package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

type object interface {
	runtime.Object
	metav1.Object
}

// await watches objects like example until want of them pass the test at once.
func await[T object](ctx context.Context, source cache.ListerWatcher, example T, want int, what string, test func(T) bool) error {
	passing := map[string]bool{}
	_, err := watchtools.UntilWithSync(ctx, source, example, nil, func(event watch.Event) (bool, error) {
		obj, ok := event.Object.(T)
		if !ok {
			return false, fmt.Errorf("the watch sent a %T", event.Object)
		}
		if event.Type != watch.Deleted && test(obj) {
			passing[obj.GetName()] = true
		} else {
			delete(passing, obj.GetName())
		}
		return len(passing) >= want, nil
	})
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%d of %d %s: %w", len(passing), want, what, err)
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}

// inLoad is the source of a resource's objects in loadNamespace.
func inLoad(group cache.Getter, resource string) cache.ListerWatcher {
	return cache.NewListWatchFromClient(group, resource, loadNamespace, fields.Everything())
}

func awaitNamespace(ctx context.Context, client kubernetes.Interface, name string) error {
	source := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "namespaces", "", fields.Everything())
	return await(ctx, source, &corev1.Namespace{}, 1, "namespaces named "+name, func(ns *corev1.Namespace) bool {
		return ns.Name == name
	})
}

func awaitNodes(ctx context.Context, client kubernetes.Interface, want int) error {
	source := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "nodes", "", fields.Everything())
	return await(ctx, source, &corev1.Node{}, want, "nodes Ready and untainted", nodeUsable)
}

func awaitDeployments(ctx context.Context, client kubernetes.Interface, namespace string, want int) error {
	source := cache.NewListWatchFromClient(client.AppsV1().RESTClient(), "deployments", namespace, fields.Everything())
	return await(ctx, source, &appsv1.Deployment{}, want, "Deployments ready", deploymentReady)
}

// awaitAccount waits for the ServiceAccount without which admission refuses a pod in loadNamespace.
func awaitAccount(ctx context.Context, c *cluster) error {
	return await(ctx, inLoad(c.client.CoreV1().RESTClient(), "serviceaccounts"), &corev1.ServiceAccount{}, 1, "ServiceAccounts", func(*corev1.ServiceAccount) bool { return true })
}

func awaitPods(ctx context.Context, c *cluster, want int) error {
	return await(ctx, inLoad(c.client.CoreV1().RESTClient(), "pods"), &corev1.Pod{}, want, "pods Ready", podReady)
}

func nodeUsable(node *corev1.Node) bool {
	return len(node.Spec.Taints) == 0 && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func deploymentReady(d *appsv1.Deployment) bool {
	return d.Status.ObservedGeneration >= d.Generation && d.Status.ReadyReplicas == *d.Spec.Replicas
}

func podReady(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
