package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/scope"
)

// object is a manifest and the place that it came from.
type object struct {
	*unstructured.Unstructured
	source string
}

func newObject(d yamldoc.Document) (object, error) {
	switch version, err := schema.ParseGroupVersion(d.APIVersion); {
	case d.Kind == "Kustomization" && (d.APIVersion == "" || version.Group == "kustomize.config.k8s.io"):
		return object{}, errors.New("this is a kustomization; give its directory, where it must be called kustomization.yaml")
	case d.Kind == "" && filepath.Base(d.Source) == "Chart.yaml":
		return object{}, errors.New("this describes a Helm chart; give its directory")
	case d.Kind == "":
		return object{}, errors.New("kind is missing; every object needs apiVersion, kind and metadata.name")
	case d.APIVersion == "":
		return object{}, fmt.Errorf("%s has no apiVersion; add one, such as v1 or apps/v1", d.Kind)
	case err != nil || version.Version == "":
		return object{}, fmt.Errorf("apiVersion %q is not of the form v1 or apps/v1", d.APIVersion)
	}
	o := object{Unstructured: &unstructured.Unstructured{}, source: d.Source}
	if err := o.UnmarshalJSON(d.JSON); err != nil {
		return object{}, err
	}
	for _, field := range []string{"name", "generateName", "namespace"} {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", field)
		if _, isString := value.(string); value != nil && !isString {
			return object{}, fmt.Errorf("metadata.%s of the %s is not a string; put it in quotes", field, d.Kind)
		}
	}
	if o.GetName() == "" && o.GetGenerateName() == "" {
		return object{}, fmt.Errorf("%s has no metadata.name; add one, or metadata.generateName", d.Kind)
	}
	if err := cmp.Or(o.checkSecret(), scope.CheckManifest(d)); err != nil {
		return object{}, err
	}
	// The output of `kubectl get` has these. They belong to the source cluster, and any other rejects them.
	for _, field := range []string{"uid", "resourceVersion", "managedFields", "creationTimestamp", "selfLink", "generation"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	return o, nil
}

// Parse returns the objects of a text, with the checks that a file gets. source names the text in errors.
func Parse(source string, text []byte) ([]*unstructured.Unstructured, error) {
	documents, err := yamldoc.Read(source, bytes.NewReader(text))
	var bundle Bundle
	if err = cmp.Or(err, bundle.add(documents)); err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(bundle.objects))
	for i, o := range bundle.objects {
		objects[i] = o.Unstructured
	}
	return objects, nil
}

// checkSecret validates a Secret locally, because the API server's error would quote the value.
func (o object) checkSecret() error {
	if o.GroupVersionKind() != corev1.SchemeGroupVersion.WithKind("Secret") {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		values, isMap := o.Object[field].(map[string]any)
		if !isMap && o.Object[field] != nil {
			return fmt.Errorf("%s of the Secret is not a map; write it as KEY: VALUE", field)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if _, isString := values[key].(string); !isString && values[key] != nil {
				return fmt.Errorf("%s.%s of the Secret is not a string; put it in quotes", field, key)
			}
		}
	}
	return nil
}

// is takes a kind with its group, as in "Deployment.apps".
func (o object) is(kind string) bool { return o.GroupVersionKind().GroupKind().String() == kind }

// failed adds the file and the object's name to an error.
func (o object) failed(err error) error {
	name := cmp.Or(o.GetName(), o.GetGenerateName()+"*")
	if namespace := o.GetNamespace(); namespace != "" {
		name = namespace + "/" + name
	}
	return fmt.Errorf("%s: %s %s: %w", o.source, o.GetKind(), name, err)
}
