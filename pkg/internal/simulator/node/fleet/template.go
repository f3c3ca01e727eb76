// Package fleet creates, updates, replaces and deletes the nodes of NodeFleets. It makes
// plain Nodes, and leaves their addresses, ranges and conditions to package node.
//
// A node's name holds its fleet and its index, which determine everything else, so each node is synced independently.
// Only a rolling update looks at all of them, to choose the next ones.
package fleet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
	simnode "github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/device"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

const defaultDrainTimeout = 10 * time.Minute

// template holds the fields that a fleet applies to its nodes.
type template struct {
	owner                 metav1.OwnerReference
	replicas              int
	zones                 []string
	labels, annotations   map[string]string
	taints                []corev1.Taint
	capacity, allocatable corev1.ResourceList
	kubeletVersion        string
	drainTimeout          time.Duration
	// rolling is nil if edits update the nodes in place.
	rolling *rollingLimits
}

func nodeName(fleet string, index int) string { return fleet + "-" + strconv.Itoa(index) }

// splitName is the inverse of nodeName. The fleet is empty for a name of another form.
func splitName(name string) (fleet string, index int) {
	dash := strings.LastIndexByte(name, '-')
	index, err := strconv.Atoi(name[dash+1:])
	if dash < 0 || err != nil || nodeName(name[:dash], index) != name {
		return "", 0
	}
	return name[:dash], index
}

// ownerOf returns the fleet that made a node, or nil. A clone of such a node,
// under another name, is not the fleet's.
func ownerOf(node *corev1.Node) *metav1.OwnerReference {
	if node == nil {
		return nil
	}
	owner := metav1.GetControllerOfNoCopy(node)
	if owner == nil || owner.Kind != v1alpha1.NodeFleetKind || owner.APIVersion != v1alpha1.APIVersion {
		return nil
	}
	if fleet, _ := splitName(node.Name); fleet != owner.Name {
		return nil
	}
	return owner
}

func replicasOf(fleet *v1alpha1.NodeFleet) int { return int(ptr.Deref(fleet.Spec.Replicas, 1)) }

// newTemplate returns a fleet's template, or all that is wrong with its spec.
func newTemplate(fleet *v1alpha1.NodeFleet) (*template, error) {
	spec := fleet.Spec
	t := &template{
		owner: metav1.OwnerReference{
			APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.NodeFleetKind, Name: fleet.Name, UID: fleet.UID,
			Controller: new(true), BlockOwnerDeletion: new(true),
		},
		replicas:    replicasOf(fleet),
		zones:       spec.Zones,
		labels:      map[string]string{v1alpha1.FleetLabel: fleet.Name},
		annotations: map[string]string{},
		taints:      spec.Taints,

		drainTimeout: ptr.Deref(spec.DrainTimeout, metav1.Duration{Duration: defaultDrainTimeout}).Duration,
	}
	maps.Copy(t.labels, spec.Labels)
	maps.Copy(t.annotations, spec.Annotations)
	if spec.BootDelay != nil {
		t.annotations[v1alpha1.BootDelayAnnotation] = spec.BootDelay.Duration.String()
	}
	problems := slices.Concat(checkFields(fleet), t.setResources(spec), t.setPrice(spec), t.setRolling(spec.RollingUpdate))
	if len(spec.Devices) > 0 {
		key, value, err := device.Annotation("fleet."+fleet.Name, spec.Devices)
		if err != nil {
			problems = append(problems, err.Error())
		}
		t.annotations[key] = value
	}
	if spec.KubeletVersion != "" {
		if version := skew.ParseReported(spec.KubeletVersion); version != nil && version.Major() == 1 {
			t.kubeletVersion = "v" + version.String()
		} else {
			problems = append(problems, fmt.Sprintf("kubeletVersion %q is not a Kubernetes version such as v1.35.0", spec.KubeletVersion))
		}
	}
	if len(problems) > 0 {
		// Sorted, so that a restart does not rewrite the status.
		slices.Sort(problems)
		return nil, errors.New(strings.Join(problems, "; "))
	}
	return t, nil
}

func checkFields(fleet *v1alpha1.NodeFleet) (problems []string) {
	spec := fleet.Spec
	for _, problem := range slices.Concat(
		metavalidation.ValidateLabels(spec.Labels, field.NewPath("labels")),
		rule.CheckAnnotations(spec.Annotations, field.NewPath("annotations")),
		rule.CheckTaints(spec.Taints, field.NewPath("taints")),
	) {
		problems = append(problems, problem.Error())
	}
	if len(fleet.Name) > validation.LabelValueMaxLength {
		problems = append(problems, "the fleet's name goes in a label, so it may have at most 63 characters")
	}
	if _, set := spec.Labels[corev1.LabelTopologyZone]; set && len(spec.Zones) > 0 {
		problems = append(problems, "give either zones or the label "+corev1.LabelTopologyZone)
	}
	if _, set := spec.Annotations[v1alpha1.BootDelayAnnotation]; set && spec.BootDelay != nil {
		problems = append(problems, "give either bootDelay or the annotation "+v1alpha1.BootDelayAnnotation)
	}
	if _, set := spec.Labels[v1alpha1.FleetLabel]; set {
		problems = append(problems, "remove the label "+v1alpha1.FleetLabel+", which the fleet sets itself")
	}
	if _, set := spec.Annotations[recordAnnotation]; set {
		problems = append(problems, "remove the annotation "+recordAnnotation+", which the fleet sets itself")
	}
	return problems
}

func (t *template) setResources(spec v1alpha1.NodeFleetSpec) (problems []string) {
	t.capacity, t.allocatable = corev1.ResourceList{}, corev1.ResourceList{}
	for name := range spec.Reserved {
		t.capacity[name] = simnode.DefaultCapacity()[name]
	}
	maps.Copy(t.capacity, spec.Capacity)
	for name, amount := range t.capacity {
		reserved, left := spec.Reserved[name], amount.DeepCopy()
		left.Sub(reserved)
		// The server rounds this way, and the record must match what it stores.
		amount.RoundUp(-3)
		left.RoundUp(-3)
		t.capacity[name], t.allocatable[name] = amount, left

		counted := name == corev1.ResourcePods || strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
		switch invalid := validation.IsQualifiedName(string(name)); {
		case len(invalid) > 0:
			problems = append(problems, fmt.Sprintf("resource %q: %s", name, invalid[0]))
		case amount.Sign() < 0 || reserved.Sign() < 0:
			problems = append(problems, fmt.Sprintf("resource %s: an amount is negative", name))
		case left.Sign() < 0:
			problems = append(problems, fmt.Sprintf("resource %s: %s is reserved, but the capacity is %s", name, &reserved, &amount))
		case counted && (amount.MilliValue()%1000 != 0 || left.MilliValue()%1000 != 0):
			problems = append(problems, fmt.Sprintf("resource %s: amounts must be whole numbers", name))
		}
	}
	return problems
}

func (t *template) setPrice(spec v1alpha1.NodeFleetSpec) (problems []string) {
	if spec.Price == nil {
		return nil
	}
	if _, set := spec.Annotations[v1alpha1.PriceAnnotation]; set {
		return []string{"give either price or the annotation " + v1alpha1.PriceAnnotation}
	}
	price := spec.Price.DeepCopy()
	text := price.AsDec().String()
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if price.Format == resource.BinarySI || !rule.IsPrice(text) {
		return []string{"price " + rule.PriceForm}
	}
	t.annotations[v1alpha1.PriceAnnotation] = text
	return nil
}

// labelsAt assigns zones round-robin, so that any number of nodes is spread evenly.
func (t *template) labelsAt(index int) map[string]string {
	if len(t.zones) == 0 {
		return t.labels
	}
	labels := maps.Clone(t.labels)
	labels[corev1.LabelTopologyZone] = t.zones[index%len(t.zones)]
	return labels
}

// newNode returns the node to create for an index.
func (t *template) newNode(index int) *corev1.Node {
	bare := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(t.owner.Name, index), OwnerReferences: []metav1.OwnerReference{t.owner}}}
	if index >= t.replicas {
		bare = record{Surge: true}.store(bare, new(*bare))
	}
	return t.withStatus(t.withSpec(bare, index))
}
