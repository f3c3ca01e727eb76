// Package inject sets, clears and lists faults through a cluster's API.
package inject

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/metadata"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

// ErrMissing says that a selection names an object that is not there.
var ErrMissing = errors.New("does not exist")

// Kind is a kind of object that can have faults.
type Kind struct {
	// Name is singular, as users type it.
	Name       string
	Namespaced bool
	Types      []fault.Type
}

// Nodes is the kind for node faults.
func Nodes() Kind { return Kind{Name: "node", Types: fault.NodeTypes()} }

// Pods is the kind for pod faults.
func Pods() Kind { return Kind{Name: "pod", Namespaced: true, Types: fault.PodTypes()} }

// Kinds lists every kind that can have faults.
func Kinds() []Kind { return []Kind{Nodes(), Pods()} }

func (k Kind) client(client metadata.Interface, namespace string) metadata.ResourceInterface {
	return client.Resource(corev1.SchemeGroupVersion.WithResource(k.Name + "s")).Namespace(namespace)
}

func (k Kind) list(ctx context.Context, client metadata.Interface, namespace, selector string) ([]metav1.ObjectMeta, error) {
	var objects []metav1.ObjectMeta
	err := resources.Each(ctx, k.client(client, namespace).List, metav1.ListOptions{LabelSelector: selector}, func(object *metav1.PartialObjectMetadata) error {
		object.ManagedFields = nil
		objects = append(objects, object.ObjectMeta)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list %ss: %w", k.Name, err)
	}
	return objects, nil
}

// Selection says which objects a command acts on.
type Selection struct {
	Kind Kind
	// Namespace is empty for nodes, and for pods in all namespaces.
	Namespace string
	// At most one of these three is given. Percent alone implies All.
	Names    []string
	Selector string
	All      bool
	// Percent, if not 0, keeps that share of them: the same ones for the same Seed.
	Percent float64
	Seed    uint64
}

// Validate needs no cluster.
func (s Selection) Validate() error {
	given := len(slices.DeleteFunc([]bool{len(s.Names) > 0, s.Selector != "", s.All}, func(is bool) bool { return !is }))
	switch {
	case given > 1:
		return errors.New("names, --selector and --all exclude each other: give one of them")
	case given == 0 && s.Percent == 0:
		return fmt.Errorf("say which %ss: by name, or with --selector, --all or --percent", s.Kind.Name)
	case !(s.Percent >= 0 && s.Percent <= 100):
		return fmt.Errorf("--percent must be above 0 and at most 100, not %v", s.Percent)
	}
	if _, err := labels.Parse(s.Selector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	return nil
}

// Resolve finds the selected objects, sorted. It leaves out those that the
// simulator does not manage, since a fault would do nothing there.
func (s Selection) Resolve(ctx context.Context, client metadata.Interface, managed func(metav1.ObjectMeta) bool) ([]metav1.ObjectMeta, error) {
	objects, err := s.Kind.list(ctx, client, s.Namespace, s.Selector)
	if err != nil {
		return nil, err
	}
	return s.choose(objects, managed)
}

func (s Selection) choose(objects []metav1.ObjectMeta, managed func(metav1.ObjectMeta) bool) ([]metav1.ObjectMeta, error) {
	objects = slices.DeleteFunc(objects, func(o metav1.ObjectMeta) bool { return len(s.Names) > 0 && !slices.Contains(s.Names, o.Name) })
	for _, name := range s.Names {
		switch index := slices.IndexFunc(objects, func(o metav1.ObjectMeta) bool { return o.Name == name }); {
		case index < 0:
			return nil, fmt.Errorf("%s %q %w, so nothing was changed", s.Kind.Name, name, ErrMissing)
		case !managed(objects[index]):
			return nil, fmt.Errorf("%s %q is outside the simulator's selector, so a fault would do nothing there", s.Kind.Name, name)
		}
	}
	objects = slices.DeleteFunc(objects, func(o metav1.ObjectMeta) bool { return !managed(o) })
	if s.Percent > 0 && len(objects) > 0 {
		// Ranking by a hash keeps the choice stable when other objects are added or deleted.
		rank := func(o metav1.ObjectMeta) []byte {
			sum := sha256.Sum256(fmt.Appendf(nil, "%d/%s", s.Seed, nameOf(o)))
			return sum[:]
		}
		slices.SortFunc(objects, func(a, b metav1.ObjectMeta) int { return bytes.Compare(rank(a), rank(b)) })
		objects = objects[:max(1, int(math.Round(float64(len(objects))*s.Percent/100)))]
	}
	slices.SortFunc(objects, func(a, b metav1.ObjectMeta) int { return strings.Compare(nameOf(a), nameOf(b)) })
	return objects, nil
}

func nameOf(object metav1.ObjectMeta) string {
	return strings.TrimPrefix(object.Namespace+"/"+object.Name, "/")
}
