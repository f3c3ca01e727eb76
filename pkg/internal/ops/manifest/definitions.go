package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

// definitionTimeout is how long the CRDs may take without any of them becoming ready.
const definitionTimeout = 30 * time.Second

// catalog is what the cluster serves.
type catalog map[schema.GroupVersionKind]metav1.APIResource

func (c catalog) find(kind schema.GroupVersionKind) (metav1.APIResource, error) {
	if resource, ok := c[kind]; ok {
		return resource, nil
	}
	var alike []string
	for served := range c {
		if strings.EqualFold(served.Kind, kind.Kind) {
			alike = append(alike, served.Kind+" in "+served.GroupVersion().String())
		}
	}
	remedy := "check the spelling, or apply its CustomResourceDefinition too"
	if slices.Sort(alike); len(alike) > 0 {
		remedy = "it has " + strings.Join(alike, " and ")
	}
	return metav1.APIResource{}, fmt.Errorf("the cluster has no kind %s in %s; %s", kind.Kind, kind.GroupVersion(), remedy)
}

func (a *applier) discover(ctx context.Context) error {
	// An aggregated API that is down must not hold up the others.
	_, lists, err := a.discovery.ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return fmt.Errorf("ask the cluster for its kinds: %w", err)
	}
	a.served = catalog{}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				a.served[schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)] = resource
			}
		}
	}
	return nil
}

// awaitDefinitions waits for each CRD that has not failed, and adds the failures of those that never get ready.
func (a *applier) awaitDefinitions(ctx context.Context, crds []object, failures []error) {
	deadline := time.Now().Add(definitionTimeout)
	for i, crd := range crds {
		if failures[i] != nil {
			continue
		}
		if failures[i] = a.awaitDefinition(ctx, crd, deadline); failures[i] == nil {
			deadline = time.Now().Add(definitionTimeout)
		}
	}
}

func (a *applier) awaitDefinition(ctx context.Context, o object, deadline time.Time) error {
	client := a.client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	for {
		current, err := client.Get(ctx, o.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(current.Object, &crd); err != nil {
			return err
		}
		established, err := isEstablished(&crd)
		if err == nil && established && !a.served.has(&crd) {
			err = a.discover(ctx)
		}
		switch {
		case err != nil, established && a.served.has(&crd):
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("still not served after %s; see the log of kube-apiserver", definitionTimeout)
		case !interrupt.Sleep(ctx, pollInterval):
			return fmt.Errorf("wait for it to be served: %w", context.Cause(ctx))
		}
	}
}

func isEstablished(crd *apiextensionsv1.CustomResourceDefinition) (established bool, err error) {
	for _, condition := range crd.Status.Conditions {
		if condition.Type == apiextensionsv1.NamesAccepted && condition.Status == apiextensionsv1.ConditionFalse {
			return false, errors.New("its names clash with those of another CustomResourceDefinition: " + condition.Message)
		}
		if condition.Type == apiextensionsv1.Established && condition.Status == apiextensionsv1.ConditionTrue {
			established = true
		}
	}
	return established, nil
}

func (c catalog) has(crd *apiextensionsv1.CustomResourceDefinition) bool {
	for _, version := range crd.Spec.Versions {
		kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
		if version.Served && c[kind].Name != crd.Spec.Names.Plural {
			return false
		}
	}
	return true
}
