package scale

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"
)

// decodeParams decodes into params and rejects unknown fields. known lists the parameters for that error.
func decodeParams[Params any](data []byte, params *Params, known string) error {
	unknown, err := strictjson.UnmarshalStrict(data, params)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: got %s, want %s", cmp.Or(mismatch.Field, "the result"), mismatch.Value, jsonKind(mismatch.Type))
	}
	if len(unknown) > 0 {
		return fmt.Errorf("%w; the parameters are %s", errors.Join(unknown...), known)
	}
	return err
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Map, reflect.Struct:
		return "object"
	case reflect.Slice:
		return "array"
	default:
		return t.Kind().String()
	}
}

// quantities is a resource list not yet parsed, so that an error can name its key.
type quantities map[corev1.ResourceName]json.RawMessage

// hugeQuantity matches what would keep the quantity parser busy for minutes.
var hugeQuantity = regexp.MustCompile(`[eE][-+]?\d{3}|\d{64}`)

// parse returns nil for an empty list. path names it in errors. plainNames are
// patterns for the names without a domain that it may have.
func (q quantities) parse(path string, plainNames ...string) (corev1.ResourceList, error) {
	if len(q) == 0 {
		return nil, nil
	}
	list := corev1.ResourceList{}
	for _, name := range slices.Sorted(maps.Keys(q)) {
		if !isResourceName(string(name), plainNames) {
			return nil, fmt.Errorf("%s: unknown resource %q; use %s, or a name with a domain such as nvidia.com/gpu",
				path, name, strings.Join(plainNames, ", "))
		}
		var quantity resource.Quantity
		raw := q[name]
		if string(raw) == "null" || hugeQuantity.Match(raw) || quantity.UnmarshalJSON(raw) != nil || quantity.Sign() < 0 {
			return nil, fmt.Errorf(`%s.%s: got %.100s, want a quantity of 0 or more, such as 4, "500m" or "8Gi"`, path, name, raw)
		}
		list[name] = quantity
	}
	return list, nil
}

func isResourceName(name string, plainNames []string) bool {
	if len(validation.IsQualifiedName(name)) > 0 {
		return false
	}
	return strings.Contains(name, "/") || slices.ContainsFunc(plainNames, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return name == pattern || wild && strings.HasPrefix(name, prefix)
	})
}

// withFallback returns list plus the entries of fallback that it lacks.
func withFallback(list, fallback corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	maps.Copy(merged, fallback)
	maps.Copy(merged, list)
	return merged
}
