// Package acceptance writes the Accepted condition of each Metric, ResourceUsage and
// ClusterResourceUsage in the API, which says whether it compiles. Their readers
// keep no state, so otherwise an error would show only in a log, after a scrape.
package acceptance

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage/series"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
)

const workers = 2

// Controller watches those of the three kinds that come from the API.
type Controller struct{ validators []*validator }

// validator handles one kind.
type validator struct {
	kind     kwokkind.Kind
	language *usage.Language
	client   dynamic.NamespaceableResourceInterface
	informer cache.SharedIndexInformer
	cache    *workloop.Cache[*unstructured.Unstructured]
	loop     *workloop.Loop
}

// NewController sends no request.
func NewController(client dynamic.Interface, kinds kwokkind.Set, logger *slog.Logger) (*Controller, error) {
	c, language := &Controller{}, usage.NewLanguage(time.Now)
	for _, name := range []string{v1alpha1.MetricKind, v1alpha1.ResourceUsageKind, v1alpha1.ClusterResourceUsageKind} {
		if !slices.Contains(kinds.FromAPI, name) {
			continue
		}
		kind, _ := kwokkind.Named(name)
		resource := schema.GroupVersionResource{Group: v1alpha1.Group, Version: v1alpha1.Version, Resource: kind.Plural}
		informer := dynamicinformer.NewFilteredDynamicInformer(client, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
		v := &validator{
			kind: kind, language: language, client: client.Resource(resource), informer: informer,
			cache: workloop.NewCache[*unstructured.Unstructured](informer.GetStore()),
		}
		v.loop = workloop.New(logger.With("kind", name), workers, v.sync)
		if err := workloop.OnEvent(informer, v.loop.Add); err != nil {
			return nil, fmt.Errorf("watch %s: %w", kind.Plural, err)
		}
		c.validators = append(c.validators, v)
	}
	return c, nil
}

// Run works until ctx ends. Call it once the kinds are installed.
func (c *Controller) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, v := range c.validators {
		running.Go(func() { v.informer.RunWithContext(ctx) })
		running.Go(func() { v.loop.Run(ctx) })
	}
	running.Wait()
}

func (v *validator) sync(ctx context.Context, key workloop.Key) (time.Duration, error) {
	object, err := v.cache.Get(key)
	if object == nil {
		return 0, err
	}
	var current struct {
		Status v1alpha1.Status `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &current); err != nil {
		return 0, fmt.Errorf("read status: %w", err)
	}
	if !meta.SetStatusCondition(&current.Status.Conditions, crd.Accepted(object.GetGeneration(), v.check(object))) {
		return 0, nil
	}
	wanted := object.DeepCopy()
	if wanted.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&current.Status); err == nil {
		_, err = v.cache.Update(ctx, wanted, v.client.Namespace(key.Namespace).UpdateStatus)
	}
	if err != nil {
		return 0, fmt.Errorf("write status: %w", err)
	}
	return 0, nil
}

func (v *validator) check(object *unstructured.Unstructured) error {
	typed := v.kind.Empty.DeepCopyObject().(kwokkind.Object)
	// Decode through JSON, as the unstructured converter cannot read an integer into a Text.
	data, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, typed); err != nil {
		return err
	}
	return series.Check(v.language, typed)
}
