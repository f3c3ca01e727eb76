package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
)

// KeepTrusted adds the stub's CA to the CA bundles of unserved admission webhooks and APIServices, until
// Context ends. With inSystemRoots it leaves empty bundles, for which the API server uses those roots.
func (s *Stub) KeepTrusted(client dynamic.Interface, inSystemRoots bool) error {
	informers := dynamicinformer.NewDynamicSharedInformerFactory(client, 0)
	services := schema.GroupVersionResource{Version: "v1", Resource: "services"}
	// Configurations are few, so any change leads to a pass over them all.
	passes := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[struct{}]())
	context.AfterFunc(s.Context, passes.ShutDown)
	changed := func(any) { passes.Add(struct{}{}) }
	for _, resource := range append(skippableResources(), services) {
		_, err := informers.ForResource(resource).Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: changed, UpdateFunc: func(_, current any) { changed(current) },
		})
		if err != nil {
			return err
		}
	}
	isUnserved := func(c caller) bool {
		object, err := informers.ForResource(services).Lister().Get(c.service.String())
		if err != nil {
			return false
		}
		service, err := meta.Accessor(object)
		return err == nil && service.GetAnnotations()[forward.Annotation] == ""
	}
	wanted := func(c caller) []byte {
		bundle := c.bundle()
		// A program that serves the webhook may keep the bundle itself, and would undo each change.
		if len(bundle) == 0 && inSystemRoots || c.skipsTLSVerify() || bytes.Contains(bundle, s.Authority.CertPEM) || !isUnserved(c) {
			return bundle
		}
		return slices.Concat(bundle, []byte("\n"), s.Authority.CertPEM)
	}
	informers.Start(s.Context.Done())
	go func() {
		for key, stopped := passes.Get(); !stopped; key, stopped = passes.Get() {
			if err := extendBundles(s.Context, client, informers, wanted); err != nil {
				s.Logger.Warn("make a webhook trust its stub", "err", err)
				passes.AddRateLimited(key)
			} else {
				passes.Forget(key)
			}
			passes.Done(key)
		}
	}()
	return nil
}

func extendBundles(ctx context.Context, client dynamic.Interface, informers dynamicinformer.DynamicSharedInformerFactory, wanted func(caller) []byte) error {
	var problems []error
	for _, resource := range skippableResources() {
		for _, item := range informers.ForResource(resource).Informer().GetStore().List() {
			object := item.(*unstructured.Unstructured)
			if !setBundles(object.DeepCopy(), wanted) {
				continue
			}
			if err := writeBundles(ctx, client.Resource(resource), object.GetName(), wanted); err != nil && !apierrors.IsNotFound(err) {
				problems = append(problems, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err))
			}
		}
	}
	return errors.Join(problems...)
}
