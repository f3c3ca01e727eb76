package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kwokctlv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

// Object is a custom resource of the simulator's, to be created with the cluster.
type Object struct {
	Source, Kind, Name string
	JSON               []byte
}

type customResource interface {
	metav1.Object
	runtime.Object
}

// objectKinds makes an empty object of each kind that a configuration may hold.
func objectKinds() map[string]customResource {
	return map[string]customResource{
		kwokctlv1alpha1.NodeRuleKind:  &kwokctlv1alpha1.NodeRule{},
		kwokctlv1alpha1.NodeFleetKind: &kwokctlv1alpha1.NodeFleet{},
		kwokctlv1alpha1.PodRuleKind:   &kwokctlv1alpha1.PodRule{},
	}
}

// readObject decodes a document into the empty object. A later one replaces an earlier one of its name.
func (l *loader) readObject(d yamldoc.Document, object customResource) {
	if !l.decode(d, object) {
		return
	}
	object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(kwokctlv1alpha1.APIVersion, d.Kind))
	if object.GetName() == "" {
		unnamed := 1
		for _, other := range l.Objects {
			if other.Kind == d.Kind {
				unnamed++
			}
		}
		object.SetName(fmt.Sprintf("%s-%d", strings.ToLower(d.Kind), unnamed))
	}
	encoded, err := json.Marshal(object)
	if err != nil {
		l.fail(d.Source, err)
	}
	l.Objects = slices.DeleteFunc(l.Objects, func(other Object) bool { return other.Kind == d.Kind && other.Name == object.GetName() })
	l.Objects = append(l.Objects, Object{Source: d.Source, Kind: d.Kind, Name: object.GetName(), JSON: encoded})
}

func (l *loader) checkObjects() {
	if len(l.Objects) > 0 && !slices.Contains(l.options.Components, componentname.KwokController) {
		l.fail(l.Objects[0].Source, errors.New("a "+l.Objects[0].Kind+" needs "+componentname.KwokController+", which is disabled; enable it"))
	}
}
