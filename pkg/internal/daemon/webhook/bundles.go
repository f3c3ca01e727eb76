package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
)

// recheckPeriod is how often a stubbed Service is checked for pods that run. A watch would see every simulated pod.
const recheckPeriod = 2 * time.Second

// KeepTrusted adds the stub's CA to the CA bundles of unserved admission webhooks and APIServices, until
// Context ends. With inSystemRoots it leaves empty bundles, for which the API server uses those roots.
// It takes the CA out again if a Service turns out to have pods that run.
func (s *Stub) KeepTrusted(client dynamic.Interface, inSystemRoots bool, running RunningPods) error {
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
	addition := slices.Concat([]byte("\n"), s.Authority.CertPEM)
	wanted := func(c caller, runs func(types.NamespacedName) bool) []byte {
		bundle := c.bundle()
		// A program that serves the webhook may keep the bundle itself, and would undo each change.
		if len(bundle) == 0 && inSystemRoots || c.skipsTLSVerify() || !isUnserved(c) {
			return bundle
		}
		if runs(c.service) {
			return bytes.TrimSuffix(bundle, addition)
		}
		if running.Runs != nil {
			passes.AddAfter(struct{}{}, recheckPeriod)
		}
		if bytes.Contains(bundle, s.Authority.CertPEM) {
			return bundle
		}
		return slices.Concat(bundle, addition)
	}
	pass := func() error {
		var problems []error
		known := map[types.NamespacedName]bool{}
		runs := func(service types.NamespacedName) bool {
			if _, found := known[service]; !found {
				served, err := running.serve(s.Context, service)
				// When in doubt, the stub's CA is left out.
				known[service], problems = served || err != nil, append(problems, err)
			}
			return known[service]
		}
		err := extendBundles(s.Context, client, informers, func(c caller) []byte { return wanted(c, runs) })
		return errors.Join(append(problems, err)...)
	}
	informers.Start(s.Context.Done())
	go func() {
		for key, stopped := passes.Get(); !stopped; key, stopped = passes.Get() {
			if err := pass(); err != nil {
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
