package load

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/reader"
)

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
