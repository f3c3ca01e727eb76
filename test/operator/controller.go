package main

import (
	"context"
	"log"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
)

var widgets = schema.GroupVersionResource{Group: "operator.test", Version: "v1", Resource: "widgets"}

type widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Size int `json:"size"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status"`
}

// control keeps each Widget's status up to date until ctx ends. The informer's resync repeats what has failed.
func (o *operator) control(ctx context.Context) {
	log.Print("the controller is starting")
	handle := func(object any) {
		if err := o.reconcile(ctx, object.(*unstructured.Unstructured)); err != nil {
			log.Printf("reconcile: %v", err)
		}
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(o.dynamic, widgets, metav1.NamespaceAll, time.Second, nil, nil).Informer()
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, object any) { handle(object) }}); err != nil {
		log.Fatal(err)
	}
	informer.RunWithContext(ctx)
}

// reconcile makes a Widget Ready unless it is empty. The condition's message says who did.
func (o *operator) reconcile(ctx context.Context, stored *unstructured.Unstructured) error {
	var w widget
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &w); err != nil {
		return err
	}
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Made", Message: "build " + build + " in " + o.pod, ObservedGeneration: w.Generation}
	if w.Spec.Size == 0 {
		ready.Status, ready.Reason = metav1.ConditionFalse, "Empty"
	}
	if !meta.SetStatusCondition(&w.Status.Conditions, ready) {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&w)
	if err != nil {
		return err
	}
	log.Printf("reconciling %s/%s", w.Namespace, w.Name)
	_, err = o.dynamic.Resource(widgets).Namespace(w.Namespace).UpdateStatus(ctx, &unstructured.Unstructured{Object: fields}, metav1.UpdateOptions{})
	return err
}
