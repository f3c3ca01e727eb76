package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	definitionclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
)

const (
	pollInterval = 25 * time.Millisecond
	// definitionPatience is how long the API server may take to serve a CRD.
	definitionPatience = time.Minute
)

// definedResources are those of the file's CRDs, which a filter may name before the cluster serves them.
func (f *File) definedResources() ([]resource, error) {
	var defined []resource
	for index, entry := range f.entries {
		if entry.kind.GroupKind().String() != kindDefinition {
			continue
		}
		data, err := f.json(index)
		if err != nil {
			return nil, err
		}
		// A faulty one is reported when the server refuses it.
		if definition := new(apiextensionsv1.CustomResourceDefinition); json.Unmarshal(data, definition) == nil {
			defined = append(defined, resourcesOf(definition)...)
		}
	}
	return defined, nil
}

func resourcesOf(definition *apiextensionsv1.CustomResourceDefinition) []resource {
	var resources []resource
	names := definition.Spec.Names
	for _, version := range definition.Spec.Versions {
		if version.Served {
			resources = append(resources, resource{APIResource: metav1.APIResource{
				Group: definition.Spec.Group, Version: version.Name,
				Name: names.Plural, SingularName: names.Singular, ShortNames: names.ShortNames, Kind: names.Kind,
			}})
		}
	}
	return resources
}

// awaitDefinitions returns once the catalog has the kinds of the restored CRDs.
func (r *restorer) awaitDefinitions(ctx context.Context, indexes []int) error {
	client, err := definitionclient.NewForConfig(r.connection)
	if err != nil {
		return err
	}
	// In turn, as each may renew the catalog.
	for _, index := range indexes {
		err := r.each(ctx, []int{index}, func(ctx context.Context, index int) error {
			saved, _, err := r.load(index)
			if err != nil || r.state(index).uid == "" {
				return err
			}
			return r.awaitDefinition(ctx, client.CustomResourceDefinitions(), saved.GetName())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *restorer) awaitDefinition(ctx context.Context, client definitionclient.CustomResourceDefinitionInterface, name string) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, definitionPatience, true, func(context.Context) (bool, error) {
		definition, err := client.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if apihelpers.IsCRDConditionFalse(definition, apiextensionsv1.NamesAccepted) {
			return false, errors.New("its names clash with those of another: " + apihelpers.FindCRDCondition(definition, apiextensionsv1.NamesAccepted).Message)
		}
		if !slices.ContainsFunc(resourcesOf(definition), func(want resource) bool { return r.served.byKind[want.kind()].Name != want.Name }) {
			return true, nil
		}
		r.served, err = discover(ctx, r.discovery)
		return false, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("still not served after %s; see the log of kube-apiserver", definitionPatience)
	} else if err != nil {
		return err
	}
	return crd.SkipCreateDelay(ctx, client, name)
}
