package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	kwokctlv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/reader"
)

// readObject decodes a document into the empty object. A later one replaces an earlier one of its name.
func (l *Merged) readObject(d yamldoc.Document, object reader.CustomResource) {
	if !l.Decode(d, object) {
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
		l.Fail(d.Source, err)
	}
	l.Objects = slices.DeleteFunc(l.Objects, func(other config.Object) bool { return other.Kind == d.Kind && other.Name == object.GetName() })
	l.Objects = append(l.Objects, config.Object{Source: d.Source, Kind: d.Kind, Name: object.GetName(), JSON: encoded})
}

func (l *selected) checkObjects() {
	if len(l.Objects) > 0 && !slices.Contains(l.Options.Components, componentname.KwokController) {
		l.Fail(l.Objects[0].Source, errors.New("a "+l.Objects[0].Kind+" needs "+componentname.KwokController+", which is disabled; enable it"))
	}
	l.CheckKwokObjects()
	if len(l.KwokObjects) > 0 && !slices.Contains(l.Options.Components, componentname.KwokController) {
		l.Fail(l.KwokObjects[0].Source, errors.New("kind "+l.KwokObjects[0].Kind+" needs "+componentname.KwokController+", which is disabled; enable it"))
	}
}
