package snapshot

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
)

// schemaCheck returns the validation errors that a restore would get for a custom resource.
type schemaCheck func(*unstructured.Unstructured) field.ErrorList

// schemaOf returns a check that finds nothing if the resource has no CRD, or the user may not read it.
func (s *Source) schemaOf(ctx context.Context, r schema.GroupVersionResource) (schemaCheck, error) {
	none := func(*unstructured.Unstructured) field.ErrorList { return nil }
	if !strings.Contains(r.Group, ".") {
		return none, nil
	}
	definition, err := resources.GetCRD(ctx, s.client, r.GroupResource().String())
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return none, nil
	} else if err != nil {
		return nil, err
	}
	versioned, err := apihelpers.GetSchemaForVersion(definition, r.Version)
	if err != nil || versioned == nil || versioned.OpenAPIV3Schema == nil {
		return none, err
	}
	return newSchemaCheck(ctx, versioned.OpenAPIV3Schema)
}

func newSchemaCheck(ctx context.Context, versioned *apiextensionsv1.JSONSchemaProps) (schemaCheck, error) {
	var schema apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(versioned, &schema, nil); err != nil {
		return nil, err
	}
	values, _, err := validation.NewSchemaValidator(&schema)
	if err != nil {
		return nil, err
	}
	structure, err := structuralschema.NewStructural(&schema)
	if err != nil {
		return nil, err
	}
	rules := cel.NewValidator(structure, true, celconfig.PerCallLimit)
	return func(object *unstructured.Unstructured) field.ErrorList {
		broken, _ := rules.Validate(ctx, nil, structure, object.Object, nil, celconfig.RuntimeCELCostBudget)
		return append(validation.ValidateCustomResource(nil, object.Object, values), broken...)
	}, nil
}

// putPlaceholder replaces a copy of a secret with the first placeholder that the object's schema accepts.
func putPlaceholder(object *unstructured.Unstructured, found dump.Copy, check schemaCheck) (changed bool, err error) {
	before := check(object)
	var after field.ErrorList
	for _, placeholder := range []string{found.Masked, sameFormat(found)} {
		found.Set(placeholder)
		if after = check(object); len(after) <= len(before) {
			return true, nil
		}
	}
	found.Set(found.Original)
	if slices.ContainsFunc(after, func(problem *field.Error) bool {
		return problem.Type == field.ErrorTypeNotSupported && problem.BadValue == sameFormat(found)
	}) {
		return false, nil // It is an enum value, which the CRD shows anyway.
	}
	return false, fmt.Errorf("%s has a copy of a Secret's value in %s, where its schema accepts no placeholder: leave the resource out with --exclude, or add --include-secret-values", describe(object), found.Path)
}

var urlScheme = regexp.MustCompile(`^[a-z][a-z0-9+]*://`)

// sameFormat keeps the secret's length, punctuation and URL scheme, which is what most patterns and formats ask for.
func sameFormat(found dump.Copy) string {
	first, last := strings.Index(found.Masked, dump.Redacted), strings.LastIndex(found.Masked, dump.Redacted)
	end := len(found.Original) - (len(found.Masked) - last - len(dump.Redacted))
	if first < 0 || end < first {
		return found.Masked
	}
	first += len(urlScheme.FindString(found.Original[first:end]))
	return found.Original[:first] + strings.Map(func(r rune) rune {
		switch {
		case unicode.IsDigit(r):
			return '0'
		case unicode.IsUpper(r):
			return 'A'
		case unicode.IsLetter(r):
			return 'a'
		}
		return r
	}, found.Original[first:end]) + found.Original[end:]
}
