package scale

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/templates"
)

// customResource makes objects of any kind from a KwokctlResource.
func customResource(definition config.Resource) (Resource, error) {
	failed := func(err error) error {
		return fmt.Errorf("%s: KwokctlResource %s: %w", definition.Source, definition.Name, err)
	}
	functions := identity{}.functions()
	functions["AddCIDR"], functions["AddIP"] = addCIDR, addIP
	// It comes from the user's own file, and runs in their own process.
	template, err := templates.Compile("template", definition.Template, templates.Options{Host: true, Functions: functions})
	if err != nil {
		return Resource{}, failed(err)
	}
	bind := func(parameters []byte) (renderFunc, error) {
		params, err := decodeJSON(parameters)
		return func(id identity) (object, error) {
			data, err := template.RenderJSON(params, id.functions())
			if err != nil {
				return nil, failed(err)
			}
			obj, err := decodeObject(data)
			if err != nil {
				return nil, failed(fmt.Errorf("its output %w", err))
			}
			return obj, nil
		}, err
	}
	return Resource{defaults: cmp.Or(string(definition.Parameters), "{}"), bind: bind}, nil
}

func (id identity) functions() templates.Functions {
	return templates.Functions{
		"Name":      func() string { return id.name },
		"Namespace": func() string { return id.namespace },
		"Index":     func() int { return id.index },
	}
}

// decodeObject returns errors that continue a sentence, as in "its output " + err.
func decodeObject(data []byte) (object, error) {
	// Unstructured would silently drop all labels if one of them is a number.
	var header metav1.PartialObjectMetadata
	err := json.Unmarshal(data, &header)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return nil, fmt.Errorf("has a %s in %s, which takes a %s; pass text through Quote", mismatch.Value, mismatch.Field, jsonKind(mismatch.Type))
	}
	if kind := header.GroupVersionKind(); err != nil || kind.Kind == "" || kind.Version == "" {
		return nil, errors.New("is not a whole object; give it an apiVersion such as apps/v1, a kind and valid metadata")
	}
	obj := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(data, &obj.Object); err != nil {
		return nil, fmt.Errorf("is not an object: %w", err)
	}
	if obj.Object["metadata"] == nil {
		obj.Object["metadata"] = map[string]any{}
	}
	return obj, nil
}

func addCIDR(text string, count any) (string, error) {
	cidr, err := netip.ParsePrefix(text)
	if err != nil {
		return "", fmt.Errorf("got %q, want a range such as 10.0.0.0/24", text)
	}
	start, err := moveBy(cidr.Masked().Addr(), count, cidr.Addr().BitLen()-cidr.Bits())
	return netip.PrefixFrom(start, cidr.Bits()).String(), err
}

func addIP(text string, count any) (string, error) {
	ip, err := netip.ParseAddr(text)
	if err != nil || ip.Zone() != "" {
		return "", fmt.Errorf("got %q, want an address such as 192.0.2.1", text)
	}
	moved, err := moveBy(ip.Unmap(), count, 0)
	return moved.String(), err
}

// moveBy takes the count in any type, since Index, Sprig's arithmetic and the parameters each have their own.
func moveBy(addr netip.Addr, count any, hostBits int) (netip.Addr, error) {
	blocks, err := strconv.Atoi(fmt.Sprint(count))
	if err != nil {
		return netip.Addr{}, fmt.Errorf("got %v, want a whole number", count)
	}
	moved, ok := moveAddress(addr, blocks, hostBits)
	if !ok {
		return netip.Addr{}, fmt.Errorf("%d steps from %s leave its address family; start from another address", blocks, addr)
	}
	return moved, nil
}
