package usage

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/expression"
)

// Check compiles each expression of a spec. Its error names the first invalid field.
func (l *Language) Check(spec v1alpha1.ResourceUsageSpec) error {
	for index, entry := range spec.Usages {
		for _, name := range slices.Sorted(maps.Keys(entry.Usage)) {
			var err error
			switch amount := entry.Usage[name]; {
			case amount.Value != nil:
				_, err = expression.ParseQuantity(string(*amount.Value))
			case amount.Expression == "":
				err = errors.New("give a value or an expression")
			default:
				_, err = l.Number(OfContainer, amount.Expression)
			}
			if err != nil {
				return fmt.Errorf("spec.usages[%d].usage.%s: %w", index, name, err)
			}
		}
	}
	return nil
}

// entry is the usage that one object gives a container.
type entry struct {
	// owner names the object in messages.
	owner   string
	amounts map[string]v1alpha1.Usage
}

// choose returns nil if no object applies to the container. own is the ResourceUsage with the pod's name, or nil.
func choose(own *v1alpha1.ResourceUsage, shared []*v1alpha1.ClusterResourceUsage, pod *corev1.Pod, container string) *entry {
	if own != nil {
		amounts, _ := amountsOf(own.Spec, container)
		return &entry{v1alpha1.ResourceUsageKind + " " + own.Namespace + "/" + own.Name, amounts}
	}
	holds := func(names []string, name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	for _, object := range shared {
		if selector := object.Spec.Selector; selector != nil && (!holds(selector.MatchNamespaces, pod.Namespace) || !holds(selector.MatchNames, pod.Name)) {
			continue
		}
		if amounts, found := amountsOf(object.Spec.ResourceUsageSpec, container); found {
			return &entry{v1alpha1.ClusterResourceUsageKind + " " + object.Name, amounts}
		}
	}
	return nil
}

func amountsOf(spec v1alpha1.ResourceUsageSpec, container string) (map[string]v1alpha1.Usage, bool) {
	index := slices.IndexFunc(spec.Usages, func(e v1alpha1.UsageEntry) bool { return slices.Contains(e.Containers, container) })
	if index < 0 {
		index = slices.IndexFunc(spec.Usages, func(e v1alpha1.UsageEntry) bool { return len(e.Containers) == 0 })
	}
	if index < 0 {
		return nil, false
	}
	return spec.Usages[index].Usage, true
}

func findContainer(pod *corev1.Pod, name string) *corev1.Container {
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for index := range containers {
			if containers[index].Name == name {
				return &containers[index]
			}
		}
	}
	for index := range pod.Spec.EphemeralContainers {
		if container := &pod.Spec.EphemeralContainers[index]; container.Name == name {
			return (*corev1.Container)(&container.EphemeralContainerCommon)
		}
	}
	return nil
}
