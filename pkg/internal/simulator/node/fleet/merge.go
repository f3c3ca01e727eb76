package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	simnode "github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// recordAnnotation holds a node's record.
const recordAnnotation = "kwokctl.dev/given-by-fleet"

// record holds the values that a fleet applied to a node. A key is written only when the
// fleet wants a value other than the recorded one, so later edits by users or rules are kept.
type record struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      map[string]string `json:"taints,omitempty"`
	Capacity    map[string]string `json:"capacity,omitempty"`
	Allocatable map[string]string `json:"allocatable,omitempty"`
	// PendingAllocatable names resources whose capacity changed while their allocatable amount did not. Package
	// node will adjust the allocatable amount to the new capacity, and the fleet must then restore it.
	PendingAllocatable []corev1.ResourceName `json:"shifting,omitempty"`
	KubeletVersion     string                `json:"kubeletVersion,omitempty"`

	// Surge marks a node that a rolling update made beyond the fleet's replicas.
	Surge bool `json:"surge,omitempty"`
	// DrainingSince is when the node's drain began. Cordoned is true if the fleet then cordoned it, and no one else had.
	DrainingSince time.Time `json:"drainingSince,omitzero"`
	Cordoned      bool      `json:"cordoned,omitempty"`
}

func recordOf(node *corev1.Node) record {
	var applied record
	if json.Unmarshal([]byte(node.Annotations[recordAnnotation]), &applied) != nil {
		return record{} // With no record, nothing on the node counts as the fleet's.
	}
	return applied
}

// store writes the record to changed, a copy of node with its own annotations map. Every
// change shows in the record, so it returns node itself if the record is the same.
func (r record) store(node, changed *corev1.Node) *corev1.Node {
	text, _ := json.Marshal(r) // Its fields always encode.
	if string(text) == node.Annotations[recordAnnotation] {
		return node
	}
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, recordAnnotation, string(text))
	return changed
}

// merge returns the new record, and a copy of current with the wanted values
// added and the unwanted ones removed. It keeps a value that someone else set,
// except under the keys in defaulted, which package node sets on every node.
func merge[K ~string, V any](current, wanted map[K]V, applied map[string]string, text func(V) string, defaulted ...K) (map[K]V, map[string]string) {
	result, nowApplied := make(map[K]V, len(current)), make(map[string]string, len(wanted))
	maps.Copy(result, current)
	ours := func(key K, value V) bool {
		recorded, ok := applied[string(key)]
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
		nowApplied[string(key)] = text(value)
	}
	return result, nowApplied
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
	changed, applied := *node, recordOf(node)
	applied.Surge = applied.Surge && index >= t.replicas
	changed.Labels, applied.Labels = merge(node.Labels, t.labelsAt(index), applied.Labels, brief,
		corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelHostname)
	changed.Annotations, applied.Annotations = merge(node.Annotations, t.annotations, applied.Annotations, brief)

	var taints map[string]corev1.Taint
	taints, applied.Taints = merge(byKey(node.Spec.Taints), byKey(t.taints), applied.Taints, func(taint corev1.Taint) string { return taint.Value })
	changed.Spec.Taints = nil
	for _, taint := range slices.Concat(node.Spec.Taints, t.taints) {
		if kept, ok := taints[rule.TaintKey(taint)]; ok {
			changed.Spec.Taints = append(changed.Spec.Taints, kept)
			delete(taints, rule.TaintKey(taint))
		}
	}
	return applied.store(node, &changed)
}

// withStatus returns node with the fleet's resources and kubelet version, or node itself if it has them.
func (t *template) withStatus(node *corev1.Node) *corev1.Node {
	changed, applied := *node, recordOf(node)
	changed.Annotations = maps.Clone(node.Annotations)
	status := &changed.Status
	amount := func(quantity resource.Quantity) string { return quantity.String() }
	defaulted := slices.Collect(maps.Keys(simnode.DefaultCapacity()))
	status.Capacity, applied.Capacity = merge(status.Capacity, t.capacity, applied.Capacity, amount, defaulted...)
	status.Allocatable, applied.Allocatable = merge(status.Allocatable, t.allocatable, applied.Allocatable, amount, defaulted...)

	wasPending := applied.PendingAllocatable
	applied.PendingAllocatable = nil
	for _, name := range slices.Sorted(maps.Keys(t.allocatable)) {
		pending := slices.Contains(wasPending, name)
		if was, set := node.Status.Allocatable[name]; set && was.Equal(t.allocatable[name]) {
			if pending || !status.Capacity[name].Equal(node.Status.Capacity[name]) {
				applied.PendingAllocatable = append(applied.PendingAllocatable, name)
			}
		} else if pending {
			status.Allocatable[name] = t.allocatable[name]
			applied.Allocatable[string(name)] = amount(t.allocatable[name])
		}
	}

	// Package node upgrades a node to the cluster's version as long as it reports the version in this annotation.
	switch reported := &status.NodeInfo.KubeletVersion; {
	case t.kubeletVersion == applied.KubeletVersion:
	case t.kubeletVersion != "":
		*reported = t.kubeletVersion
		delete(changed.Annotations, simnode.AppliedVersionAnnotation)
	case *reported == applied.KubeletVersion:
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, simnode.AppliedVersionAnnotation, *reported)
	}
	applied.KubeletVersion = t.kubeletVersion
	return applied.store(node, &changed)
}

func byKey(taints []corev1.Taint) map[string]corev1.Taint {
	keyed := make(map[string]corev1.Taint, len(taints))
	for _, taint := range taints {
		keyed[rule.TaintKey(taint)] = taint
	}
	return keyed
}
