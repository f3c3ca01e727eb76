package snapshot

import (
	"context"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	definitionclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
)

// crdTimeout is how long the API server may take to serve a CRD.
const crdTimeout = time.Minute

// definedResources are those of the file's CRDs, which a filter may name before the cluster serves them.
func (f *File) definedResources() ([]resources.Resource, error) {
	var defined []resources.Resource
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
			defined = append(defined, resources.OfCRD(definition)...)
		}
	}
	return defined, nil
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
			if err := r.served.WaitForCRD(ctx, r.discovery, saved.GetName(), time.Now(), crdTimeout); err != nil {
				return err
			}
			return crd.SkipCreateDelay(ctx, client.CustomResourceDefinitions(), saved.GetName())
		})
		if err != nil {
			return err
		}
	}
	return nil
}
