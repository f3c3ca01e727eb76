// Package device simulates the drivers of dynamic resource allocation (DRA): it
// publishes the devices that a node's annotations describe as ResourceSlices.
package device

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

// The limits of the CRDs' schemas, checked again because users can also write the annotation directly.
const (
	maxEntries = 16
	maxCount   = 1024
)

// Annotation returns the node annotation that carries devices, or an error that
// says why they cannot be published. owner is an object's name with a prefix for
// its kind, such as "rule.gpus"; a long one is shortened.
func Annotation(owner string, devices []v1alpha1.Device) (key, value string, err error) {
	if _, err := describeAll(devices); err != nil {
		return "", "", err
	}
	text, err := json.Marshal(devices)
	if err != nil {
		return "", "", err
	}
	prefix, name, _ := strings.Cut(v1alpha1.DevicesAnnotation+"."+owner, "/")
	return prefix + "/" + shorten(name, validation.LabelValueMaxLength), string(text), nil
}

// shorten keeps a name distinct and valid while cutting it to limit.
func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	suffix := "-" + digest(name)
	return strings.TrimRight(name[:limit-len(suffix)], ".-") + suffix
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:5])
}

// describeAll returns, for each entry, a nameless device as a ResourceSlice holds it.
func describeAll(devices []v1alpha1.Device) ([]resourcev1.Device, error) {
	if len(devices) > maxEntries {
		return nil, fmt.Errorf("devices has %d entries; the limit is %d", len(devices), maxEntries)
	}
	described := make([]resourcev1.Device, len(devices))
	for i, device := range devices {
		var err error
		if described[i], err = describe(device); err != nil {
			return nil, fmt.Errorf("devices[%d]: %w", i, err)
		}
	}
	return described, nil
}

func describe(device v1alpha1.Device) (resourcev1.Device, error) {
	result := resourcev1.Device{
		Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{},
		Capacity:   map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{},
	}
	switch limit := resourcev1.ResourceSliceMaxAttributesAndCapacitiesPerDevice; {
	case !isDomain(device.Driver):
		return result, fmt.Errorf("driver %q is not a DNS name of at most 63 characters, such as gpu.example.com", device.Driver)
	case device.Count < 1 || device.Count > maxCount:
		return result, fmt.Errorf("count %d is not between 1 and %d", device.Count, maxCount)
	case len(device.Attributes)+len(device.Capacity) > limit:
		return result, fmt.Errorf("more than %d attributes and capacities", limit)
	}
	for _, name := range slices.Sorted(maps.Keys(device.Attributes)) {
		value, err := attribute(device.Attributes[name].Raw)
		if err == nil {
			err = checkName(name)
		}
		if err != nil {
			return result, fmt.Errorf("attribute %q: %w", name, err)
		}
		result.Attributes[resourcev1.QualifiedName(name)] = value
	}
	for _, name := range slices.Sorted(maps.Keys(device.Capacity)) {
		amount, err := device.Capacity[name], checkName(name)
		if amount.Sign() < 0 {
			err = errors.New("the amount is negative")
		}
		if err != nil {
			return result, fmt.Errorf("capacity %q: %w", name, err)
		}
		result.Capacity[resourcev1.QualifiedName(name)] = resourcev1.DeviceCapacity{Value: amount}
	}
	return result, nil
}

func attribute(raw []byte) (resourcev1.DeviceAttribute, error) {
	const limit = resourcev1.DeviceAttributeMaxValueLength
	var decoded any
	if err := strictjson.UnmarshalCaseSensitivePreserveInts(raw, &decoded); err != nil {
		return resourcev1.DeviceAttribute{}, errors.New("it has no value")
	}
	switch value := decoded.(type) {
	case bool:
		return resourcev1.DeviceAttribute{BoolValue: &value}, nil
	case int64:
		return resourcev1.DeviceAttribute{IntValue: &value}, nil
	case string:
		if len(value) > limit {
			return resourcev1.DeviceAttribute{}, fmt.Errorf("the value is longer than %d bytes", limit)
		}
		return resourcev1.DeviceAttribute{StringValue: &value}, nil
	case map[string]any:
		version, _ := value["version"].(string)
		if _, err := semver.StrictNewVersion(version); err == nil && len(value) == 1 && len(version) <= limit {
			return resourcev1.DeviceAttribute{VersionValue: &version}, nil
		}
	}
	return resourcev1.DeviceAttribute{}, fmt.Errorf("%.80s is not a string, an integer, a boolean or {version: 1.2.3}", raw)
}

func checkName(name string) error {
	domain, id, qualified := strings.Cut(name, "/")
	if !qualified {
		id = name
	}
	if qualified && !isDomain(domain) || len(id) > resourcev1.DeviceMaxIDLength || len(content.IsCIdentifier(id)) > 0 {
		return fmt.Errorf("a name is at most %d letters, digits and underscores, after an optional domain and slash", resourcev1.DeviceMaxIDLength)
	}
	return nil
}

func isDomain(name string) bool {
	return len(name) <= resourcev1.DeviceMaxDomainLength && len(validation.IsDNS1123Subdomain(name)) == 0
}
