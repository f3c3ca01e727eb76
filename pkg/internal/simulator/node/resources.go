package node

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

// defaultPods is the pod capacity of a node that sets none.
const defaultPods = 110

// DefaultCapacity has the resources that every kubelet reports, with the amounts for a node that sets none.
func DefaultCapacity() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(32, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(256<<30, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(defaultPods, resource.DecimalSI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(1<<40, resource.BinarySI),
	}
}

// updateResources edits the status in place. An amount comes from the user, else from a rule, else it is the default.
func (d *draft) updateResources(wanted corev1.ResourceList) {
	status := &d.Status
	if status.Allocatable == nil {
		status.Allocatable = corev1.ResourceList{}
	}
	if len(status.Capacity) == 0 {
		status.Capacity = corev1.ResourceList{}
		if d.record.Capacity == nil {
			maps.Copy(status.Capacity, status.Allocatable)
		}
	}
	d.followCapacity()
	d.applyCapacity(wanted)
	d.record.Capacity, d.record.Allocatable = maps.Clone(status.Capacity), corev1.ResourceList{}
	for name, amount := range status.Allocatable {
		if capacity, set := status.Capacity[name]; set && !amount.Equal(capacity) {
			d.record.Allocatable[name] = amount
		}
	}
}

// followCapacity carries an edit of the capacity to the allocatable amount, as
// a kubelet does, unless that was edited too. What was reserved stays reserved.
func (d *draft) followCapacity() {
	status := &d.Status
	for name, was := range d.record.Capacity {
		capacity, kept := status.Capacity[name]
		if kept && capacity.Equal(was) {
			continue
		}
		wasAllocatable, differed := d.record.Allocatable[name]
		if !differed {
			wasAllocatable = was
		}
		if allocatable, set := status.Allocatable[name]; set && !allocatable.Equal(wasAllocatable) {
			continue
		}
		if kept {
			status.Allocatable[name] = less(capacity, less(was, wasAllocatable))
		} else {
			delete(status.Allocatable, name)
		}
	}
	for name, capacity := range status.Capacity {
		_, seen := d.record.Capacity[name]
		if _, set := status.Allocatable[name]; !set && !seen {
			status.Allocatable[name] = capacity
		}
	}
}

// less subtracts, but not below zero.
func less(amount, part resource.Quantity) resource.Quantity {
	if amount.Cmp(part) <= 0 {
		return resource.Quantity{Format: amount.Format}
	}
	amount = amount.DeepCopy()
	amount.Sub(part)
	return amount
}

func (d *draft) applyCapacity(wanted corev1.ResourceList) {
	status, defaults := &d.Status, DefaultCapacity()
	before := amounts(status)
	after := maps.Clone(before)
	for _, name := range d.record.Defaulted {
		if after[name].Equal(defaults[name]) {
			delete(after, name)
		}
	}
	d.record.Applied.Capacity = rule.Merge(after, d.record.Applied.Capacity, wanted, rule.SameAmount)
	d.record.Defaulted = nil
	for name, amount := range defaults {
		if _, set := after[name]; !set {
			after[name] = amount
			d.record.Defaulted = append(d.record.Defaulted, name)
		} else if _, set := status.Capacity[name]; !set {
			if allocatable, set := status.Allocatable[name]; set {
				status.Capacity[name] = allocatable
			}
		}
	}
	slices.Sort(d.record.Defaulted)

	for name := range before {
		if _, stays := after[name]; !stays {
			delete(status.Capacity, name)
			delete(status.Allocatable, name)
		}
	}
	for name, amount := range after {
		if was, set := before[name]; !set || !was.Equal(amount) {
			status.Capacity[name], status.Allocatable[name] = amount, amount
		}
	}
}

// amounts returns one amount for each resource. The simulator sets capacity and allocatable
// to the same value, so where they differ the amount is -1, which equals no rule's value.
func amounts(status *corev1.NodeStatus) corev1.ResourceList {
	result := corev1.ResourceList{}
	for _, list := range []corev1.ResourceList{status.Capacity, status.Allocatable} {
		for name := range list {
			capacity, hasCapacity := status.Capacity[name]
			if allocatable, set := status.Allocatable[name]; !set || !hasCapacity || !allocatable.Equal(capacity) {
				capacity = *resource.NewQuantity(-1, resource.DecimalSI)
			}
			result[name] = capacity
		}
	}
	return result
}
