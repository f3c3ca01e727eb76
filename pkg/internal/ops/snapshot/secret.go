package snapshot

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
)

// valuesLeftOut marks an object that must not be written over one that has the real values.
const valuesLeftOut = "kwokctl.dev/values-left-out"

// readSecrets builds the mask from the cluster's Secrets, even if they are not
// exported. It reports whether listing them is forbidden.
func (s *saver) readSecrets(ctx context.Context) (forbidden bool, err error) {
	secrets, served := s.served.Preferred(schema.GroupKind{Kind: kindSecret})
	var values []string
	if s.WithoutSecrets && served {
		err = s.list(ctx, secrets, func(object *unstructured.Unstructured) error {
			var secret corev1.Secret
			err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret)
			values = append(values, dump.ValuesOf(&secret)...)
			return err
		})
	}
	s.mask = dump.NewMask(values)
	if err != nil && !apierrors.IsForbidden(err) {
		return false, fmt.Errorf("list secrets, to find copies of their values: %w", err)
	}
	return err != nil, nil
}

// maskCopies replaces copies of secret values in an object that is not a Secret.
func (s *saver) maskCopies(object *unstructured.Unstructured, schemaOf func() (schemaCheck, error)) error {
	lostValues := false
	for _, found := range s.mask.Copies(object.Object) {
		check, err := schemaOf()
		if err != nil {
			return fmt.Errorf("read its CustomResourceDefinition: %w", err)
		}
		changed, err := putPlaceholder(object, found, check)
		if err != nil {
			return err
		}
		lostValues = lostValues || changed && !found.InMessage
	}
	if !lostValues {
		return nil
	}
	return unstructured.SetNestedField(object.Object, "true", "metadata", "annotations", valuesLeftOut)
}

// wouldLoseValues reports whether writing saved over live would put placeholders in place of secrets.
func wouldLoseValues(saved, live *unstructured.Unstructured) bool {
	if saved.GetAnnotations()[valuesLeftOut] == "" {
		return false
	}
	if kindOf(live) == kindSecret {
		return true // The user may have filled in the clone's Secret.
	}
	// A clone's objects already have the placeholders. Those that its controllers created lack the annotation.
	data, err := live.MarshalJSON()
	return err != nil || live.GetAnnotations()[valuesLeftOut] == "" && !bytes.Contains(data, []byte(dump.Redacted))
}

// clearSecretValues keeps a Secret's keys, which pods refer to, with the smallest values that the API accepts.
func clearSecretValues(secret *unstructured.Unstructured) {
	data := child(secret.Object, "data")
	for key := range data {
		data[key] = ""
		if key == corev1.DockerConfigJsonKey || key == corev1.DockerConfigKey || key == corev1.SSHAuthPrivateKey {
			data[key] = base64.StdEncoding.EncodeToString([]byte("{}"))
		}
	}
	// kubectl and other tools keep a copy of the whole Secret in an annotation.
	kept := map[string]string{valuesLeftOut: "true"}
	for key, value := range secret.GetAnnotations() {
		if key == corev1.ServiceAccountNameKey || key == corev1.ServiceAccountUIDKey {
			kept[key] = value
		}
	}
	secret.SetAnnotations(kept)
}
