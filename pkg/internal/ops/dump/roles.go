package dump

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// role is what a text field of an object is for, which decides how it is masked.
type role int

const (
	// identifier is a name, a label or an image. Other objects refer to it, so it is never masked.
	identifier role = iota
	// setting is any other field that Kubernetes interprets, and may refuse once it is masked.
	setting
	// message is text for people, which often names objects.
	message
	// data is passed to a program. It is masked whatever object it is in, so that copies of a pod template stay equal.
	data
	// encodedData is data in base64.
	encodedData
	// secretValue is a value of a Secret, such as one inside a custom resource.
	secretValue
)

// field is one string in a decoded object.
type field struct {
	path, key, text string
	role            role
	set             func(string)
}

var (
	identifierKey = regexp.MustCompile(`(?i)(name|namespace|kind|version|group|uid|image|imageID|repository|tag|class|node|provisioner|ref|type|reason|phase|status|-by)s?$`)
	userKey       = regexp.MustCompile(`(?i)(user|login)[._-]?names?$`)
	// All that is under one of these keys is an identifier.
	identifiersKey = regexp.MustCompile(`(?i)(labels|selector|^matchExpressions|^ownerReferences|^finalizers|^managedFields|^tolerations|^taints)$`)
	// Kubernetes and the simulator interpret the annotations of their domains, but for freeAnnotation.
	systemAnnotation = regexp.MustCompile(`(^|[.-])(kubernetes\.io|k8s\.io|kwokctl\.dev)/`)
	freeAnnotation   = regexp.MustCompile(`ingress\.|^service\.|/(last-applied-configuration|change-cause|description)$`)
)

// isBuiltIn reports whether the kinds of a group are Kubernetes' or ours, whose fields are known here.
func isBuiltIn(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) || group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io" || group == "kwokctl.dev"
}

// walker lists the text fields of one object.
type walker struct {
	kind    string
	builtIn bool
	fields  []field
}

// textFields also takes a patch, which has no kind and so is treated as a custom resource.
func textFields(object map[string]any) []field {
	kind, _ := object["kind"].(string)
	apiVersion, _ := object["apiVersion"].(string)
	w := walker{kind: kind, builtIn: apiVersion != "" && isBuiltIn(schema.FromAPIVersionAndKind(apiVersion, kind).Group)}
	w.object(object, "", nil)
	return w.fields
}

// object walks a map. If fixed is not nil, every field in the map has that role.
func (w *walker) object(object map[string]any, path string, fixed *role) {
	for key, value := range object {
		inherited := fixed
		if _, isText := value.(string); inherited == nil && !isText {
			inherited = w.roleUnder(object, path, key)
		}
		w.value(value, field{path: strings.TrimPrefix(path+"."+key, "."), key: key, set: func(text string) { object[key] = text }}, inherited,
			func() role { return w.roleOf(object, path, key) })
	}
}

func (w *walker) value(value any, f field, fixed *role, own func() role) {
	switch value := value.(type) {
	case map[string]any:
		w.object(value, f.path, fixed)
	case []any:
		for index, item := range value {
			f.set = func(text string) { value[index] = text }
			w.value(item, f, fixed, own)
		}
	case string:
		if f.text = value; fixed != nil {
			f.role = *fixed
		} else {
			f.role = own()
		}
		w.fields = append(w.fields, f)
	}
}

// roleUnder returns the role of everything in a map or list, or nil if each field has its own.
func (w *walker) roleUnder(parent map[string]any, path, key string) *role {
	switch kind := parent["kind"]; {
	case kind == "Secret" && (key == "data" || key == "stringData"):
		return new(secretValue)
	case kind == "ConfigMap" && key == "data":
		return new(data)
	case kind == "ConfigMap" && key == "binaryData":
		return new(encodedData)
	case w.kind == "CustomResourceDefinition" && path == "" && key == "spec":
		return new(setting)
	case identifiersKey.MatchString(key):
		return new(identifier)
	}
	return nil
}

func (w *walker) roleOf(parent map[string]any, path, key string) role {
	parentKey := path[strings.LastIndexByte(path, '.')+1:]
	switch {
	case identifierKey.MatchString(key) && !userKey.MatchString(key), key == "key" && parent["name"] != nil:
		return identifier
	case parentKey == "annotations" && systemAnnotation.MatchString(key) && !freeAnnotation.MatchString(key):
		return setting
	case parentKey == "annotations":
		return data
	case key == "message", key == "note":
		return message
	case parentKey == "metadata":
		return setting
	case !w.builtIn:
		return data
	case key == "command", key == "args", key == "mountOptions",
		key == "value" && (parentKey == "env" || parentKey == "httpHeaders"),
		key == "path" && parentKey == "httpGet",
		parentKey == "volumeAttributes", path == "parameters", strings.HasSuffix(path, "flexVolume.options"):
		return data
	}
	return setting
}
