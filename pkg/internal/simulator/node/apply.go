package node

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// ownLabels returns the labels that no rule applied. Selectors see only these, so no rule can change which rules match.
func (d *draft) ownLabels() map[string]string {
	own := maps.Clone(d.Labels)
	for key := range rule.Unchanged(d.Labels, d.record.Applied.Labels, rule.Same) {
		delete(own, key)
		if value, replaced := d.record.Platform[key]; replaced {
			own[key] = value
		}
	}
	return own
}

// annotationBudget returns how many bytes of annotations rules may add. Past the
// API's limit, every write to the node would fail, including its heartbeats.
func (d *draft) annotationBudget() int {
	const spare = 16 << 10 // For the rest of the record, and for faults.
	fields := rule.Unchanged(d.Annotations, d.record.Applied.Annotations, rule.Same)
	own := rule.Size(d.Annotations) - rule.Size(fields) - len(d.Annotations[rule.RecordAnnotation])
	return apivalidation.TotalAnnotationSizeLimitB - spare - own
}

func (d *draft) applyMetadata(fields rule.Fields) {
	applied := &d.record.Applied
	// A rule overrides the simulator's os and arch labels, which come back when the rule no longer applies.
	d.record.Platform = rule.Unchanged(d.ownLabels(), d.record.Platform, rule.Same)
	for key := range rule.Unchanged(d.Labels, d.record.Platform, rule.Same) {
		delete(d.Labels, key)
	}
	applied.Labels = rule.Merge(d.Labels, applied.Labels, fields.Labels, rule.Same)
	for key, value := range d.record.Platform {
		if _, set := d.Labels[key]; !set {
			d.Labels[key] = value
		}
	}
	applied.Annotations = rule.Merge(d.Annotations, applied.Annotations, fields.Annotations, rule.Same)
}

// applyTaints reports whether it changed the taints. Those that stay keep their order and times.
func (d *draft) applyTaints(fields rule.Fields) bool {
	before := taintValues(&d.Node)
	after := maps.Clone(before)
	d.record.Applied.Taints = rule.Merge(after, d.record.Applied.Taints, fields.Taints, rule.Same)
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
