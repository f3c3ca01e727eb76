package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

var (
	accountKind       = schema.GroupKind{Kind: "ServiceAccount"}
	nodeKind          = schema.GroupKind{Kind: "Node"}
	priorityClassKind = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
)

// prerequisites are the objects for which a cluster's own, if it has them, are better than the history's.
type prerequisites struct {
	known map[Name]*unstructured.Unstructured
	// needed has what pods name and admission insists on, with a PriorityClass's value if a pod has shown it.
	needed map[Name]*int64
}

// take reports whether an object is a prerequisite, and if so keeps its last state.
func (p *prerequisites) take(o *object) bool {
	last := o.states[len(o.states)-1]
	switch o.Kind.String() {
	case "PriorityClass.scheduling.k8s.io", "CustomResourceDefinition.apiextensions.k8s.io":
	case "Secret":
		if last.decode().GetAnnotations()[snapshot.ValuesLeftOut] == "" {
			return false
		}
	default:
		return false
	}
	if p.known == nil {
		p.known = map[Name]*unstructured.Unstructured{}
	}
	p.known[o.Name] = last.decode()
	return true
}

func (p *prerequisites) noteNeeds(o *unstructured.Unstructured) {
	if p.needed == nil {
		p.needed = map[Name]*int64{}
	}
	for pod := range trace.PodsOf(o.Object) {
		spec := child(pod, "spec")
		if account := text(spec, "serviceAccountName"); account != "" && account != "default" {
			p.needed[Name{accountKind, o.GetNamespace(), account}] = nil
		}
		if class := text(spec, "priorityClassName"); class != "" && !strings.HasPrefix(class, "system-") {
			name := Name{Kind: priorityClassKind, Name: class}
			if value, set := spec["priority"].(int64); set {
				p.needed[name] = &value
			} else if _, noted := p.needed[name]; !noted {
				p.needed[name] = nil
			}
		}
	}
}

func (p *prerequisites) objects() []*unstructured.Unstructured {
	all := slices.Collect(maps.Values(p.known))
	for name, value := range p.needed {
		switch {
		case p.known[name] != nil:
		case name.Kind == accountKind:
			all = append(all, named("v1", name))
		default:
			class := named("scheduling.k8s.io/v1", name)
			class.Object["value"] = *cmp.Or(value, new(int64(0)))
			all = append(all, class)
		}
	}
	slices.SortFunc(all, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetKind(), b.GetKind()), cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return all
}

func (p *prerequisites) warnings() []string {
	var unknown []string
	for name, value := range p.needed {
		if name.Kind == priorityClassKind && value == nil && p.known[name] == nil {
			unknown = append(unknown, name.Name)
		}
	}
	if slices.Sort(unknown); len(unknown) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("it does not have the value of PriorityClass %s, which is 0 unless the cluster has the class", strings.Join(unknown, ", "))}
}
