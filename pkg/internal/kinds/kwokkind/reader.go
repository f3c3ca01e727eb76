package kwokkind

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
)

// Reader reads each kind from where its Set says. It holds no cache.
type Reader struct {
	Set Set
	// Client is a client of the cluster, for any API group.
	Client rest.Interface
}

// List returns the objects of a kind: in file order, or by name from the API.
// The namespace is empty for a cluster-scoped kind, or for all namespaces.
func List[T Object](ctx context.Context, reader Reader, namespace string) ([]T, error) {
	if !InAPI[T](reader.Set) {
		return slices.DeleteFunc(InFiles[T](reader.Set), func(object T) bool {
			return namespace != "" && object.GetNamespace() != namespace
		}), nil
	}
	plural := kindOf[T]().Plural
	data, err := reader.Client.Get().AbsPath("/apis", v1alpha1.APIVersion).Namespace(namespace).Resource(plural).
		SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx).Raw()
	var list struct {
		Items []T `json:"items"`
	}
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("list %s.%s: %w", plural, v1alpha1.Group, err)
	}
	return list.Items, nil
}
