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

// crdResources returns the resources of the file's CRDs, which a filter may name before the cluster serves them.
func (f *File) crdResources() ([]resources.Resource, error) {
	var defined []resources.Resource
	for index, entry := range f.entries {
		if entry.kind.GroupKind().String() != kindCRD {
			continue
		}
		data, err := f.json(index)
		if err != nil {
			return nil, err
		}
		// An invalid CRD is reported later, when the server rejects it.
		if definition := new(apiextensionsv1.CustomResourceDefinition); json.Unmarshal(data, definition) == nil {
			defined = append(defined, resources.OfCRD(definition)...)
		}
	}
	return defined, nil
}

// waitForCRDs returns once the catalog has the kinds of the restored CRDs.
func (r *restorer) waitForCRDs(ctx context.Context, indexes []int) error {
	client, err := definitionclient.NewForConfig(r.connection)
	if err != nil {
		return err
	}
	// One at a time, as each may refresh the catalog.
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
