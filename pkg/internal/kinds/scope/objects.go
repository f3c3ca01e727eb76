package scope

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	kwokctl "github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// find looks among the custom resources that have narrowing fields.
func find(group string, wanted func(kwokkind.Kind) bool) (kwokkind.Kind, bool) {
	var kinds []kwokkind.Kind
	switch group {
	case kwok.Group:
		kinds = kwokkind.All()
	case kwokctl.Group:
		kinds = []kwokkind.Kind{
			{Name: kwokctl.PodRuleKind, Plural: "podrules", Empty: &kwokctl.PodRule{}},
			{Name: kwokctl.NodeRuleKind, Plural: "noderules", Empty: &kwokctl.NodeRule{}},
		}
	}
	if index := slices.IndexFunc(kinds, wanted); index >= 0 {
		return kinds[index], true
	}
	return kwokkind.Kind{}, false
}

// CheckManifest checks an object before it is sent to the API. It ignores the kinds of other projects.
func CheckManifest(d yamldoc.Document) error {
	kind, ours := find(schema.FromAPIVersionAndKind(d.APIVersion, d.Kind).Group, func(kind kwokkind.Kind) bool { return kind.Name == d.Kind })
	if !ours {
		return nil
	}
	return check(d, kind.Empty, true)
}

// Covers reports whether CheckBody has anything to check in a request for the resource.
func Covers(resource schema.GroupResource) bool {
	_, ours := kindOf(resource)
	return ours
}

func kindOf(resource schema.GroupResource) (kwokkind.Kind, bool) {
	return find(resource.Group, func(kind kwokkind.Kind) bool { return kind.Plural == resource.Resource })
}

// CheckBody checks the body of a request: an object, or a patch of any type. What cannot be read is left to the API server.
func CheckBody(resource schema.GroupResource, body []byte, isPatch bool) error {
	kind, ours := kindOf(resource)
	if !ours {
		return nil
	}
	var problems []error
	for _, part := range partsOf(body) {
		documents, _ := yamldoc.Read(kind.Name, bytes.NewReader(part))
		for _, d := range documents {
			// The patch of a server-side apply is a whole object, and so has a kind.
			problems = append(problems, check(d, kind.Empty, !isPatch || d.Kind != ""))
		}
	}
	return errors.Join(problems...)
}

// partsOf turns each operation of a JSON patch into an object that has only what it sets. Any other body is its own part.
func partsOf(body []byte) [][]byte {
	var operations []struct {
		Op, Path string
		Value    json.RawMessage
	}
	if json.Unmarshal(body, &operations) != nil {
		return [][]byte{body}
	}
	var parts [][]byte
	for _, operation := range operations {
		if operation.Op != "add" && operation.Op != "replace" {
			continue
		}
		var before, after strings.Builder
		keys := strings.Split(operation.Path, "/")[1:]
		isIndex := func(key string) bool { return strings.Trim(key, "0123456789-") == "" }
		for i, key := range keys {
			if isIndex(key) {
				before.WriteString("[")
			} else {
				before.WriteString("{" + strconv.Quote(key) + ":")
			}
			if isIndex(keys[len(keys)-1-i]) {
				after.WriteString("]")
			} else {
				after.WriteString("}")
			}
		}
		parts = append(parts, []byte(before.String()+string(operation.Value)+after.String()))
	}
	return parts
}

func check(d yamldoc.Document, empty kwokkind.Object, whole bool) error {
	unknown, _ := d.Decode(empty) // The API server refuses values of the wrong type.
	var problems []error
	fields := Of(empty)
	for _, field := range unknown {
		// In a patch, null removes a field. That is how `kubectl apply` corrects the mistake.
		if err := unknownFieldError(fields.suggest(field, whole)); err != nil && (whole || !field.IsNull()) {
			problems = append(problems, fmt.Errorf("%s: %w", field.Path, err))
		}
	}
	return errors.Join(problems...)
}
