package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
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

// readResource lets a later one replace an earlier one of its name.
func (l *Merged) readResource(d yamldoc.Document) {
	resource := config.Resource{Source: d.Source}
	if !l.Decode(d, &resource.KwokctlResource) {
		return
	}
	switch {
	case resource.Name == "":
		l.Fail(d.Source, errors.New("the KwokctlResource has no metadata.name; add the name that `kwokctl scale` is to know it by"))
	case strings.TrimSpace(resource.Template) == "":
		l.Fail(d.Source, errors.New("the KwokctlResource has no template; add one at the top level, beside metadata"))
	default:
		resource.APIVersion = v1alpha1.APIVersion
		l.Resources = slices.DeleteFunc(l.Resources, func(other config.Resource) bool { return other.Name == resource.Name })
		l.Resources = append(l.Resources, resource)
	}
}

// Resources returns the KwokctlResources of the sources, earliest first. The other documents in Paths are checked too.
// Those in the default file are not, as they may be valid only with the flags or working directory of a create.
func Resources(sources config.Sources) (resources []config.Resource, warnings []string, err error) {
	defaults := &Merged{Reader: reader.New(sources)}
	if !slices.Contains(sources.Paths, sources.DefaultFile) {
		documents, err := yamldoc.ReadPath(sources.DefaultFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
		for _, d := range documents {
			if d.Kind == v1alpha1.KwokctlResourceKind {
				defaults.readResource(d)
			}
		}
	}
	if len(defaults.Problems) > 0 {
		return nil, nil, errors.Join(defaults.Problems...)
	}
	sources.DefaultFile = ""
	given, err := Cluster(sources, nil)
	if err != nil {
		return nil, nil, err
	}
	return append(defaults.Resources, given.Resources...), append(defaults.Warnings, given.Warnings...), nil
}
