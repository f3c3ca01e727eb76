package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	simnode "github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// recordAnnotation holds a node's record.
const recordAnnotation = "kwokctl.dev/given-by-fleet"

// record is what a fleet gave to a node. A key is written only when the fleet
// wants it otherwise than recorded, so later edits by people or rules stand.
type record struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      map[string]string `json:"taints,omitempty"`
	Capacity    map[string]string `json:"capacity,omitempty"`
	Allocatable map[string]string `json:"allocatable,omitempty"`
	// Shifting names resources whose capacity changed while their allocatable
	// amount did not. The node syncer will move that along, and it must be put back.
	Shifting       []corev1.ResourceName `json:"shifting,omitempty"`
	KubeletVersion string                `json:"kubeletVersion,omitempty"`
}

func recordOf(node *corev1.Node) record {
	var given record
	if json.Unmarshal([]byte(node.Annotations[recordAnnotation]), &given) != nil {
		return record{} // With no record, nothing on the node counts as the fleet's.
	}
	return given
}

// store puts the record on changed, a copy of node that has annotations of its
// own. Every change shows in the record, so it returns node if that is the same.
func (r record) store(node, changed *corev1.Node) *corev1.Node {
	text, _ := json.Marshal(r) // Strings always encode.
	if string(text) == node.Annotations[recordAnnotation] {
		return node
	}
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, recordAnnotation, string(text))
	return changed
}

// merge returns a copy of current that has what is newly wanted and lacks what
// no longer is, and the new record. It leaves a value that someone else set,
// except under the keys in defaulted, which the node syncer fills on every node.
func merge[K ~string, V any](current, wanted map[K]V, given map[string]string, text func(V) string, defaulted ...K) (map[K]V, map[string]string) {
	result, nowGiven := make(map[K]V, len(current)), make(map[string]string, len(wanted))
	maps.Copy(result, current)
	ours := func(key K, value V) bool {
		recorded, ok := given[string(key)]
		return ok && recorded == text(value)
	}
	for key, value := range current {
		if _, stays := wanted[key]; !stays && ours(key, value) {
			delete(result, key)
		}
	}
	for key, value := range wanted {
		if !ours(key, value) {
			if present, set := current[key]; set && !ours(key, present) && !slices.Contains(defaulted, key) {
				continue
			}
			result[key] = value
		}
		nowGiven[string(key)] = text(value)
	}
	return result, nowGiven
}

// brief keeps the record small, as all of a node's annotations share one limit.
func brief(value string) string {
	if len(value) <= 32 {
		return value
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(value)))
}

// withSpec returns node with the fleet's labels, annotations and taints, or node itself if it has them.
func (t *template) withSpec(node *corev1.Node, index int) *corev1.Node {
	changed, given := *node, recordOf(node)
	changed.Labels, given.Labels = merge(node.Labels, t.labelsAt(index), given.Labels, brief,
		corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelHostname)
	changed.Annotations, given.Annotations = merge(node.Annotations, t.annotations, given.Annotations, brief)

	var taints map[string]corev1.Taint
	taints, given.Taints = merge(byKey(node.Spec.Taints), byKey(t.taints), given.Taints, func(taint corev1.Taint) string { return taint.Value })
	changed.Spec.Taints = nil
	for _, taint := range slices.Concat(node.Spec.Taints, t.taints) {
		if kept, ok := taints[rule.TaintKey(taint)]; ok {
			changed.Spec.Taints = append(changed.Spec.Taints, kept)
			delete(taints, rule.TaintKey(taint))
		}
	}
	return given.store(node, &changed)
}

// withStatus returns node with the fleet's resources and kubelet version, or node itself if it has them.
func (t *template) withStatus(node *corev1.Node) *corev1.Node {
	changed, given := *node, recordOf(node)
	changed.Annotations = maps.Clone(node.Annotations)
	status := &changed.Status
	amount := func(quantity resource.Quantity) string { return quantity.String() }
	defaulted := slices.Collect(maps.Keys(simnode.StandardCapacity()))
	status.Capacity, given.Capacity = merge(status.Capacity, t.capacity, given.Capacity, amount, defaulted...)
	status.Allocatable, given.Allocatable = merge(status.Allocatable, t.allocatable, given.Allocatable, amount, defaulted...)

	wasShifting := given.Shifting
	given.Shifting = nil
	for _, name := range slices.Sorted(maps.Keys(t.allocatable)) {
		shifting := slices.Contains(wasShifting, name)
		if was, set := node.Status.Allocatable[name]; set && was.Equal(t.allocatable[name]) {
			if shifting || !status.Capacity[name].Equal(node.Status.Capacity[name]) {
				given.Shifting = append(given.Shifting, name)
			}
		} else if shifting {
			status.Allocatable[name] = t.allocatable[name]
			given.Allocatable[string(name)] = amount(t.allocatable[name])
		}
	}

	// The node syncer moves a node to the cluster's version while it reports the one in this annotation.
	switch reported := &status.NodeInfo.KubeletVersion; {
	case t.kubeletVersion == given.KubeletVersion:
	case t.kubeletVersion != "":
		*reported = t.kubeletVersion
		delete(changed.Annotations, simnode.GivenVersionAnnotation)
	case *reported == given.KubeletVersion:
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, simnode.GivenVersionAnnotation, *reported)
	}
	given.KubeletVersion = t.kubeletVersion
	return given.store(node, &changed)
}

func byKey(taints []corev1.Taint) map[string]corev1.Taint {
	keyed := make(map[string]corev1.Taint, len(taints))
	for _, taint := range taints {
		keyed[rule.TaintKey(taint)] = taint
	}
	return keyed
}
