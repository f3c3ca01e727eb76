package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

// createBarePods is an outside client that creates pods one by one and watches them all.
func createBarePods(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return timeLoad(ctx, c, n.Pods, "created and watched by a client", func() error {
		if err := awaitAccount(ctx, c); err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return awaitPods(ctx, c, n.Pods) })
		group.Go(func() error {
			return createEach(ctx, c.client.CoreV1().Pods(loadNamespace), n.Pods, func(i int) *corev1.Pod {
				pod := podTemplate("bare")
				pod.Name = fmt.Sprint("bare-", i)
				return &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
			})
		})
		return group.Wait()
	})
}

const widgetDefinition = `{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"widgets.bench.example.com"},
"spec":{"group":"bench.example.com","scope":"Namespaced","names":{"kind":"Widget","plural":"widgets"},
"versions":[{"name":"v1","served":true,"storage":true,"subresources":{"status":{}},"schema":{"openAPIV3Schema":{"type":"object","properties":{
"spec":{"type":"object","properties":{"size":{"type":"integer"},"color":{"type":"string"}}},
"status":{"type":"object","properties":{"phase":{"type":"string"}}}}}}}]}}`

// reconcileWidgets does an operator's writes: it creates custom resources, sets each one's status, and watches them.
func reconcileWidgets(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	client, err := dynamic.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	widgets := client.Resource(schema.GroupVersionResource{Group: "bench.example.com", Version: "v1", Resource: "widgets"}).Namespace(metav1.NamespaceDefault)
	first, err := timeOne("a CRD and its first object", func() error { return defineWidgets(ctx, c, widgets) })
	if err != nil {
		return nil, err
	}
	// Upstream holds each create while a CRD is new, which some releases take it to be for 5 seconds. The figure above has that wait.
	if err := pause(ctx, 6*time.Second); err != nil {
		return nil, err
	}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return widgets.List(ctx, options)
		},
		WatchFuncWithContext: widgets.Watch,
	}
	all, err := timeOne(fmt.Sprintf("%d custom resources created, given a status and watched", n.Pods), func() error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			return await(ctx, source, &unstructured.Unstructured{}, n.Pods, "Widgets with a status", func(w *unstructured.Unstructured) bool { return w.Object["status"] != nil })
		})
		group.Go(func() error {
			return inParallel(ctx, n.Pods, func(ctx context.Context, i int) error { return reconcileWidget(ctx, widgets, i) })
		})
		return group.Wait()
	})
	return append(first, all...), err
}

func defineWidgets(ctx context.Context, c *cluster, widgets dynamic.ResourceInterface) error {
	_, err := c.client.Discovery().RESTClient().Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
		SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeJSON).Body([]byte(widgetDefinition)).DoRaw(ctx)
	if err != nil {
		return fmt.Errorf("create the CRD: %w", err)
	}
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		_, err := widgets.Create(ctx, newWidget(-1), metav1.CreateOptions{})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return true, err
	})
}

func newWidget(i int) *unstructured.Unstructured {
	widget := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"size": int64(i), "color": "blue"}}}
	widget.SetAPIVersion("bench.example.com/v1")
	widget.SetKind("Widget")
	widget.SetName(fmt.Sprint("widget-", i))
	return widget
}

func reconcileWidget(ctx context.Context, widgets dynamic.ResourceInterface, i int) error {
	widget, err := widgets.Create(ctx, newWidget(i), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	widget.Object["status"] = map[string]any{"phase": "Ready"}
	_, err = widgets.UpdateStatus(ctx, widget, metav1.UpdateOptions{})
	return err
}
