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

// ValuesLeftOut marks an object that must not be written over one that has the real values.
const ValuesLeftOut = "kwokctl.dev/values-left-out"

// readSecrets notes the values of the cluster's Secrets, even if they are not exported.
// If that is forbidden, it tries those of the chosen namespaces.
func (s *Source) readSecrets(ctx context.Context) error {
	secrets, served := s.served.Preferred(schema.GroupKind{Kind: kindSecret})
	if !s.WithoutSecrets || !served {
		return nil
	}
	for _, listings := range [][]Listing{{{Resource: secrets}}, s.listingsOf(secrets)} {
		var err error
		for i := 0; i < len(listings) && err == nil; i++ {
			err = s.List(ctx, &listings[i], s.NoteSecret)
		}
		switch {
		case err == nil:
			s.Secrets = listings
			return nil
		case !apierrors.IsForbidden(err):
			return fmt.Errorf("list secrets, to find copies of their values: %w", err)
		case len(s.Namespaces) == 0:
			return nil
		}
	}
	return nil
}

// NoteSecret has copies of a Secret's values masked from now on.
func (s *Source) NoteSecret(object *unstructured.Unstructured) error {
	var secret corev1.Secret
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret)
	if values := dump.ValuesOf(&secret); !s.secrets.HasAll(values...) {
		s.secrets.Insert(values...)
		s.mask = nil
	}
	return err
}

// SecretValues counts the values that have been noted.
func (s *Source) SecretValues() int { return len(s.secrets) }

// MaskCopies replaces copies of secret values in an object, unless it is a Secret.
func (s *Source) MaskCopies(ctx context.Context, resource schema.GroupVersionResource, object *unstructured.Unstructured) (err error) {
	if kindOf(object) == kindSecret {
		return nil
	}
	if s.mask == nil {
		s.mask = new(dump.NewMask(s.secrets.UnsortedList()))
	}
	lostValues := false
	for _, found := range s.mask.Copies(object.Object) {
		if s.schemas[resource] == nil {
			if s.schemas[resource], err = s.schemaOf(ctx, resource); err != nil {
				return fmt.Errorf("read its CustomResourceDefinition: %w", err)
			}
		}
		changed, err := putPlaceholder(object, found, s.schemas[resource])
		if err != nil {
			return err
		}
		lostValues = lostValues || changed && !found.InMessage
	}
	if !lostValues {
		return nil
	}
	return unstructured.SetNestedField(object.Object, "true", "metadata", "annotations", ValuesLeftOut)
}

// WouldLoseValues reports whether writing saved over live would put placeholders in place of secrets.
func WouldLoseValues(saved, live *unstructured.Unstructured) bool {
	if saved.GetAnnotations()[ValuesLeftOut] == "" {
		return false
	}
	if kindOf(live) == kindSecret {
		return true // The user may have filled in the clone's Secret.
	}
	// A clone's objects already have the placeholders. Those that its controllers created lack the annotation.
	data, err := live.MarshalJSON()
	return err != nil || live.GetAnnotations()[ValuesLeftOut] == "" && !bytes.Contains(data, []byte(dump.Redacted))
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
	kept := map[string]string{ValuesLeftOut: "true"}
	for key, value := range secret.GetAnnotations() {
		if key == corev1.ServiceAccountNameKey || key == corev1.ServiceAccountUIDKey {
			kept[key] = value
		}
	}
	secret.SetAnnotations(kept)
}
