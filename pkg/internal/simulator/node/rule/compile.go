package rule

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/device"
)

// The simulator owns these annotations of a node. Rules and fleets may not set them.
const (
	// RecordAnnotation holds the fields that the simulator and rules applied.
	RecordAnnotation = "kwokctl.dev/record"
	// VersionAnnotation holds the kubelet version that the simulator set.
	VersionAnnotation = "kwokctl.dev/given-kubelet-version"
	// RebootedAnnotation holds the boot id from the latest reboot fault.
	RebootedAnnotation = "kwokctl.dev/rebooted"
)

// maxAnnotationBytes leaves space for other rules. A node may have 256 KiB, and its record repeats each applied value.
const maxAnnotationBytes = 32 << 10

// compiled is one generation of a rule.
type compiled struct {
	name       string
	uid        types.UID
	generation int64
	// since is the revision of the first Set that held it.
	since    int
	selector labels.Selector
	fields   Fields
	// bytes is the maximum size of the fields and their record in a node's annotations.
	bytes int
	// problem, if set, disables the rule. A value that the API server rejects would otherwise fail every write to the node.
	problem error
}

func compile(rule *v1alpha1.NodeRule, revision int) *compiled {
	c := &compiled{name: rule.Name, uid: rule.UID, generation: rule.Generation, since: revision, selector: labels.Everything()}
	spec, path := &rule.Spec, field.NewPath("spec")
	c.fields.Labels = spec.Labels
	problems := slices.Concat(
		c.setSelector(spec.Selector, path.Child("selector")),
		metavalidation.ValidateLabels(spec.Labels, path.Child("labels")),
		c.setAnnotations(&spec.NodeTraits, path),
		CheckTaints(spec.Taints, path.Child("taints")),
		c.setCapacity(spec.Capacity, path.Child("capacity")),
	)
	c.fields.Taints = map[string]string{}
	for _, taint := range spec.Taints {
		c.fields.Taints[TaintKey(taint)] = taint.Value
	}
	c.fields.Conditions = map[corev1.NodeConditionType]Condition{}
	for _, condition := range spec.Conditions {
		c.fields.Conditions[condition.Type] = Condition{Status: condition.Status, Reason: condition.Reason, Message: condition.Message}
	}
	// Fields always encode. The record has each amount twice more, as capacity and allocatable.
	recorded, _ := json.Marshal(c.fields)
	amounts, _ := json.Marshal(c.fields.Capacity)
	c.bytes = Size(c.fields.Annotations) + len(recorded) + 2*len(amounts)
	// Sort, so that map order does not change the status.
	slices.SortFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	if len(problems) > 0 {
		c.problem = problems.ToAggregate()
	}
	return c
}

func (c *compiled) setSelector(selector *metav1.LabelSelector, path *field.Path) field.ErrorList {
	problems := metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path)
	if selector == nil || len(problems) > 0 {
		return problems
	}
	var err error
	if c.selector, err = metav1.LabelSelectorAsSelector(selector); err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	return nil
}

func (c *compiled) setAnnotations(traits *v1alpha1.NodeTraits, spec *field.Path) field.ErrorList {
	path := spec.Child("annotations")
	problems := CheckAnnotations(traits.Annotations, path)
	annotations := map[string]string{}
	maps.Copy(annotations, traits.Annotations)
	if traits.BootDelay != nil {
		annotations[v1alpha1.BootDelayAnnotation] = traits.BootDelay.Duration.String()
	}
	if len(traits.Devices) > 0 {
		if key, value, err := device.Annotation("rule."+c.name, traits.Devices); err != nil {
			problems = append(problems, field.Invalid(spec.Child("devices"), field.OmitValueType{}, err.Error()))
		} else {
			annotations[key] = value
		}
	}
	if size := Size(annotations); size > maxAnnotationBytes {
		problems = append(problems, field.Forbidden(path, fmt.Sprintf("annotations and devices take %d bytes, and may take %d", size, maxAnnotationBytes)))
	}
	c.fields.Annotations = annotations
	return problems
}

func (c *compiled) setCapacity(capacity corev1.ResourceList, list *field.Path) (problems field.ErrorList) {
	c.fields.Capacity = corev1.ResourceList{}
	for name, amount := range capacity {
		path := list.Key(string(name))
		problems = append(problems, metavalidation.ValidateLabelName(string(name), path)...)
		amount = amount.DeepCopy()
		amount.RoundUp(resource.Milli) // As the API server will.
		if amount.Sign() < 0 {
			problems = append(problems, field.Invalid(path, amount.String(), "must not be negative"))
		} else if !divisible(name) && amount.MilliValue()%1000 != 0 {
			problems = append(problems, field.Invalid(path, amount.String(), "must be a whole number"))
		}
		c.fields.Capacity[name] = amount
	}
	return problems
}

func divisible(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}
