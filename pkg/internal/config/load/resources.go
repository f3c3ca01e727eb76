package load

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

// Resource is a KwokctlResource from a file.
type Resource struct {
	Source string
	v1alpha1.KwokctlResource
}

// readResource lets a later one replace an earlier one of its name.
func (l *loader) readResource(d yamldoc.Document) {
	resource := Resource{Source: d.Source}
	if !l.decode(d, &resource.KwokctlResource) {
		return
	}
	switch {
	case resource.Name == "":
		l.fail(d.Source, errors.New("the KwokctlResource has no metadata.name; add the name that `kwokctl scale` is to know it by"))
	case strings.TrimSpace(resource.Template) == "":
		l.fail(d.Source, errors.New("the KwokctlResource has no template; add one at the top level, beside metadata"))
	default:
		resource.APIVersion = v1alpha1.APIVersion
		l.Resources = slices.DeleteFunc(l.Resources, func(other Resource) bool { return other.Name == resource.Name })
		l.Resources = append(l.Resources, resource)
	}
}

// LoadResources returns the KwokctlResources of the sources, earliest first. The rest of Paths is checked too.
// The rest of the default file is not: it may be whole only with the flags or in the directory of a create.
func LoadResources(sources Sources) (resources []Resource, warnings []string, err error) {
	defaults := &loader{Loaded: &Loaded{}, sources: sources}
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
	if len(defaults.problems) > 0 {
		return nil, nil, errors.Join(defaults.problems...)
	}
	sources.DefaultFile = ""
	given, err := Load(sources, nil)
	if err != nil {
		return nil, nil, err
	}
	return append(defaults.Resources, given.Resources...), append(defaults.Warnings, given.Warnings...), nil
}
