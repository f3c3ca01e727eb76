package device

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

// publishedLabel marks the slices and classes that the simulator made.
const publishedLabel = "kwokctl.dev/simulated-devices"

// annotationsOf returns the values of a node's device annotations, by key.
func annotationsOf(node *corev1.Node) map[string]string {
	if node == nil {
		return nil
	}
	var found map[string]string
	for key, value := range node.Annotations {
		if rest, ok := strings.CutPrefix(key, v1alpha1.DevicesAnnotation); ok && (rest == "" || rest[0] == '.') {
			if found == nil {
				found = map[string]string{}
			}
			found[key] = value
		}
	}
	return found
}

// wantedSlices returns the slices that node should have, given the existing
// ones, and an error for the annotations that it skipped. Each annotation has
// its own pools, so a device keeps its name when other annotations change.
func wantedSlices(node *corev1.Node, existing []*resourcev1.ResourceSlice) ([]*resourcev1.ResourceSlice, error) {
	var wanted []*resourcev1.ResourceSlice
	var problems []error
	annotations := annotationsOf(node)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		byDriver, err := parse(annotations[key])
		if err != nil {
			problems = append(problems, fmt.Errorf("annotation %s: %w", key, err))
		}
		for _, driver := range slices.Sorted(maps.Keys(byDriver)) {
			pool := newPool(node, driver, poolName(node.Name, key), byDriver[driver])
			setGeneration(pool, existing)
			wanted = append(wanted, pool...)
		}
	}
	return wanted, errors.Join(problems...)
}

// parse returns the devices of one annotation by driver, with names such as gpu-0.
func parse(text string) (map[string][]resourcev1.Device, error) {
	var entries []v1alpha1.Device
	unknown, err := strictjson.UnmarshalStrict([]byte(text), &entries)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return nil, fmt.Errorf(`not a JSON list such as [{"driver":"gpu.example.com","count":8}]: %w`, err)
	}
	described, err := describeAll(entries)
	if err != nil {
		return nil, err
	}
	byDriver := map[string][]resourcev1.Device{}
	for i, entry := range entries {
		kind, _, _ := strings.Cut(entry.Driver, ".")
		for range entry.Count {
			described[i].Name = fmt.Sprintf("%.50s-%d", kind, len(byDriver[entry.Driver]))
			byDriver[entry.Driver] = append(byDriver[entry.Driver], described[i])
		}
	}
	return byDriver, nil
}

func poolName(node, annotation string) string {
	owner, owned := strings.CutPrefix(annotation, v1alpha1.DevicesAnnotation+".")
	if !owned {
		return node
	}
	if len(validation.IsDNS1123Subdomain(owner)) > 0 {
		owner = digest(owner)
	}
	return shorten(node, resourcev1.PoolNameMaxLength-len(owner)-1) + "/" + owner
}

func newPool(node *corev1.Node, driver, name string, devices []resourcev1.Device) []*resourcev1.ResourceSlice {
	chunks := slices.Collect(slices.Chunk(devices, resourcev1.ResourceSliceMaxDevices))
	pool := make([]*resourcev1.ResourceSlice, len(chunks))
	for i, chunk := range chunks {
		pool[i] = &resourcev1.ResourceSlice{
			ObjectMeta: metav1.ObjectMeta{
				Name:            fmt.Sprintf("%s-%s-%s-%d", shorten(node.Name, 150), driver, digest(name), i),
				Labels:          map[string]string{publishedLabel: "true"},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID, Controller: new(true)}},
			},
			Spec: resourcev1.ResourceSliceSpec{
				Driver:   driver,
				NodeName: &node.Name,
				Pool:     resourcev1.ResourcePool{Name: name, ResourceSliceCount: int64(len(chunks))},
				Devices:  chunk,
			},
		}
	}
	return pool
}

// setGeneration moves a changed pool to a new generation. The scheduler then
// leaves it alone until all its slices are written.
func setGeneration(pool, existing []*resourcev1.ResourceSlice) {
	existing = slices.DeleteFunc(slices.Clone(existing), func(slice *resourcev1.ResourceSlice) bool {
		return slice.Spec.Driver != pool[0].Spec.Driver || slice.Spec.Pool.Name != pool[0].Spec.Pool.Name
	})
	set := func(generation int64) {
		for _, slice := range pool {
			slice.Spec.Pool.Generation = generation
		}
	}
	latest := int64(1)
	for _, slice := range existing {
		latest = max(latest, slice.Spec.Pool.Generation)
	}
	set(latest)
	for _, slice := range existing {
		wanted := named(pool, slice.Name)
		if slice.Spec.Pool.Generation == latest && (wanted == nil || !equality.Semantic.DeepEqual(wanted.Spec, slice.Spec)) {
			set(latest + 1)
			return
		}
	}
}

func named(list []*resourcev1.ResourceSlice, name string) *resourcev1.ResourceSlice {
	if i := slices.IndexFunc(list, func(slice *resourcev1.ResourceSlice) bool { return slice.Name == name }); i >= 0 {
		return list[i]
	}
	return nil
}

// newClass returns the class of all devices of a driver.
func newClass(driver string) *resourcev1.DeviceClass {
	return &resourcev1.DeviceClass{
		ObjectMeta: metav1.ObjectMeta{Name: driver, Labels: map[string]string{publishedLabel: "true"}},
		Spec: resourcev1.DeviceClassSpec{Selectors: []resourcev1.DeviceSelector{
			{CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", driver)}},
		}},
	}
}
