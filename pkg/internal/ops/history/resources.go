package history

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// amount is in millicores, bytes or units. Those are whole numbers, so sums do not drift.
type amount struct {
	name  corev1.ResourceName
	value float64
}

type amounts []amount

// resourceTotal is one resource, over all nodes.
type resourceTotal struct {
	Requested   series `json:"requested"`
	Allocatable series `json:"allocatable"`
}

// PodRequests are a pod's requests as the scheduler counts them.
func PodRequests(object *corev1.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(object, resourcehelper.PodResourcesOptions{UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true})
}

func requestsOf(object *corev1.Pod) amounts {
	return append(amountsOf(PodRequests(object)), amount{corev1.ResourcePods, 1})
}

// amountsOf leaves out zeros, and is sorted by name.
func amountsOf(list corev1.ResourceList) amounts {
	result := make(amounts, 0, len(list)+1)
	for name, quantity := range list {
		value := quantity.AsApproximateFloat64()
		if name == corev1.ResourceCPU {
			value *= 1000
		}
		if value > 0 {
			// A quantity such as 1e999 is infinite as a float, which JSON cannot hold.
			result = append(result, amount{name, min(math.Round(value), math.MaxInt64)})
		}
	}
	slices.SortFunc(result, func(a, b amount) int { return cmp.Compare(a.name, b.name) })
	return result
}

// plus adds more, or with a sign of -1 subtracts it. It changes a.
func (a amounts) plus(more amounts, sign int) amounts {
	for _, each := range more {
		index := slices.IndexFunc(a, func(own amount) bool { return own.name == each.name })
		if index < 0 {
			index, a = len(a), append(a, amount{name: each.name})
		}
		a[index].value += float64(sign) * each.value
	}
	return a
}

func requested(total *resourceTotal) *series   { return &total.Requested }
func allocatable(total *resourceTotal) *series { return &total.Allocatable }

func (r *Recorder) countAmounts(side func(*resourceTotal) *series, more amounts, sign int) {
	for _, each := range more {
		if total := entry(r.Resources, each.name, maxResources); total != nil {
			side(total).add(r.Elapsed, float64(sign)*each.value)
		}
	}
}
