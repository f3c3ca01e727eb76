package manifest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

// Installed reads objects that another program has applied in a namespace. It makes none of Read's checks, as they are past.
func Installed(source, namespace string, text []byte) (*Bundle, error) {
	bundle, decoder := &Bundle{}, yaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
	for {
		o := object{Unstructured: &unstructured.Unstructured{}, source: source}
		switch err := decoder.Decode(&o.Object); {
		case errors.Is(err, io.EOF):
			return bundle, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", source, err)
		case o.GetKind() == "ResourceQuota":
			o.SetNamespace(cmp.Or(o.GetNamespace(), namespace))
		}
		if o.GetKind() != "" {
			bundle.objects = append(bundle.objects, o)
		}
	}
}

// AwaitInForce waits as Apply does, for objects that exist already.
func (b *Bundle) AwaitInForce(ctx context.Context, config *rest.Config) error {
	a, err := newApplier(config)
	if err != nil {
		return err
	}
	a.awaitQuotas = b.AwaitQuotas
	if a.served, err = resources.Discover(ctx, a.discovery); err != nil {
		return err
	}
	crds := b.only(func(o object) bool { return rankOf(o) == definitions }).objects
	failures := make([]error, len(crds))
	a.waitForCRDs(ctx, crds, failures)
	if err := errors.Join(failures...); err != nil || !b.AwaitAdmission {
		return err
	}
	return a.waitForAdmission(ctx, b.objects)
}
