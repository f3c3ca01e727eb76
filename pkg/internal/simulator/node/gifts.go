package node

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// ownLabels returns the labels that no rule gave. As selectors see no others,
// no rule can change which rules match.
func (d *draft) ownLabels() map[string]string {
	own := maps.Clone(d.Labels)
	for key := range rule.Intact(d.Labels, d.record.Given.Labels, rule.Same) {
		delete(own, key)
		if value, replaced := d.record.Platform[key]; replaced {
			own[key] = value
		}
	}
	return own
}

// roomForGifts returns the bytes of annotations that rules may fill. Past the
// limit, every write to the node would fail, its heartbeats too.
func (d *draft) roomForGifts() int {
	const spare = 16 << 10 // For the rest of the record, and for faults.
	gifts := rule.Intact(d.Annotations, d.record.Given.Annotations, rule.Same)
	own := rule.Size(d.Annotations) - rule.Size(gifts) - len(d.Annotations[rule.RecordAnnotation])
	return apivalidation.TotalAnnotationSizeLimitB - spare - own
}

func (d *draft) giveMetadata(gifts rule.Gifts) {
	given := &d.record.Given
	// The simulator's os and arch labels give way to a rule's, and return afterwards.
	d.record.Platform = rule.Intact(d.ownLabels(), d.record.Platform, rule.Same)
	for key := range rule.Intact(d.Labels, d.record.Platform, rule.Same) {
		delete(d.Labels, key)
	}
	given.Labels = rule.Settle(d.Labels, given.Labels, gifts.Labels, rule.Same)
	for key, value := range d.record.Platform {
		if _, set := d.Labels[key]; !set {
			d.Labels[key] = value
		}
	}
	given.Annotations = rule.Settle(d.Annotations, given.Annotations, gifts.Annotations, rule.Same)
}

// giveTaints reports whether it changed the taints. Those that stay keep their order and times.
func (d *draft) giveTaints(gifts rule.Gifts) bool {
	before := taintValues(&d.Node)
	after := maps.Clone(before)
	d.record.Given.Taints = rule.Settle(after, d.record.Given.Taints, gifts.Taints, rule.Same)
	if maps.Equal(before, after) {
		return false
	}
	var taints []corev1.Taint
	for _, taint := range d.Spec.Taints {
		key := rule.TaintKey(taint)
		if value, stays := after[key]; stays && value == taint.Value {
			taints = append(taints, taint)
			delete(after, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(after)) {
		taints = append(taints, rule.Taint(key, after[key]))
	}
	d.Spec.Taints = taints
	return true
}

func taintValues(node *corev1.Node) map[string]string {
	values := make(map[string]string, len(node.Spec.Taints))
	for _, taint := range node.Spec.Taints {
		values[rule.TaintKey(taint)] = taint.Value
	}
	return values
}
