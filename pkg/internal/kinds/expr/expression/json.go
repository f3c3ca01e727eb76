package expression

import (
	"encoding/json"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
)

// JSON returns a copy of an object as jq, CEL and templates read it: maps and lists, with json.Number for numbers.
func JSON(object runtime.Object) (map[string]any, error) {
	if plain, ok := object.(runtime.Unstructured); ok {
		return withNumbers(runtime.DeepCopyJSON(plain.UnstructuredContent())).(map[string]any), nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	withNumbers(content)
	return content, nil
}

// withNumbers works in place. gojq cannot read an int64.
func withNumbers(value any) any {
	switch value := value.(type) {
	case int64:
		return json.Number(strconv.FormatInt(value, 10))
	case float64:
		return json.Number(strconv.FormatFloat(value, 'f', -1, 64))
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = withNumbers(item)
		}
	}
	return value
}
