package stagetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

// SchemaWarnings has a line for each request that does not match the schema of its built-in kind. They are not errors,
// as a patch may only repeat an invalid value of the sample, such as a placeholder for a time.
func (r Report) SchemaWarnings() []string {
	var lines []string
	for _, object := range r.Objects {
		for _, outcome := range object.Stages {
			if !outcome.Matches {
				continue
			}
			for _, action := range outcome.Actions {
				for _, warning := range action.schemaWarnings(metav1.TypeMeta{APIVersion: object.APIVersion, Kind: object.Kind}) {
					lines = append(lines, fmt.Sprintf("stage %s on %s: the API server would %s", outcome.Name, object.title(), warning))
				}
			}
		}
	}
	return lines
}

// schemaWarnings decodes a merge patch as a partial object, which it is except for nulls and directives.
func (a Action) schemaWarnings(kind metav1.TypeMeta) []string {
	// A JSON patch, and other subresources such as scale, are not shaped like the object.
	if a.Data == nil || a.Type == "json" || a.Subresource != "" && a.Subresource != "status" {
		return nil
	}
	if a.Verb == stage.Apply && json.Unmarshal(a.Data, &kind) != nil {
		return nil
	}
	typed, err := scheme.Scheme.New(kind.GroupVersionKind())
	if err != nil {
		return nil // Only a cluster knows a custom kind.
	}
	unknown, err := strictjson.UnmarshalStrict(a.Data, typed)
	if err != nil {
		return []string{fmt.Sprintf("refuse its %s: %s", a.Verb, describeMismatch(err))}
	}
	var schemaWarnings []string
	for _, field := range unknown {
		isDirective := a.Type == "strategic" && strings.Contains(field.Error(), "$")
		if !isDirective {
			schemaWarnings = append(schemaWarnings, fmt.Sprintf("drop a part of its %s: %v", a.Verb, field))
		}
	}
	return schemaWarnings
}

func describeMismatch(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || mismatch.Field == "" {
		return err.Error()
	}
	found := map[string]string{"array": "a list", "object": "an object", "string": "text"}[mismatch.Value]
	hint := ""
	if found == "" {
		found = "a " + mismatch.Value
		if mismatch.Type.Kind() == reflect.String {
			hint = "; pass it through Quote"
		}
	}
	return fmt.Sprintf("%s takes %s, not %s%s", mismatch.Field, yamldoc.DescribeType(mismatch.Type), found, hint)
}
