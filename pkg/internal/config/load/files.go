package load

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/config/reader"
	"github.com/kwokctl/kwokctl/pkg/internal/release/addon"
)

func (l *Merged) readDocument(d yamldoc.Document) {
	switch {
	case d.Kind == v1alpha1.KwokctlConfigurationKind:
		l.readConfiguration(d)
	case d.Kind == v1alpha1.KwokctlResourceKind:
		l.readResource(d)
	case d.Kind == v1alpha1.KwokConfigurationKind:
		l.readController(d)
	case reader.ObjectKinds()[d.Kind] != nil:
		l.readObject(d, reader.ObjectKinds()[d.Kind])
	default:
		l.ReadOther(d)
	}
}

// readConfiguration lays one document over what was read before. Its status is kwokctl's to write, and is dropped.
func (l *Merged) readConfiguration(d yamldoc.Document) {
	var read v1alpha1.KwokctlConfiguration
	unknown, err := d.Decode(&read)
	if err != nil {
		l.Problems = append(l.Problems, err)
	}
	skipped, notes := kwokcompat.SkippedOptions(d)
	for _, note := range notes {
		l.ignore(d.Source, note)
	}
	for _, field := range unknown {
		if field.Parent != "options" || !slices.Contains(skipped, field.Name) {
			l.ReportUnknown(field)
		}
	}
	if d.Has("metadata") {
		l.Cluster.ObjectMeta = read.ObjectMeta
	}
	l.mergeUserComponents(d.Source, l.withoutGenerated(d.Source, read))
	fields := config.FieldsOf(&read.Options)
	for _, o := range config.Options() {
		field := fields[o.Field]
		switch {
		case !d.Has("options", o.Field) || slices.Contains(skipped, o.Field):
		case err != nil && field.IsZero():
			// A value of the wrong type is left zero, and has been reported.
		case config.IsEmpty(field) || isZeroTime(o.Field, field):
			l.SetDefault(o)
		default:
			l.Fields[o.Field].Set(field)
			l.Origins[o.Field] = d.Source + ": options." + o.Field
		}
	}
	l.mergePatches(d.Source, read.ComponentsPatches)
}

// isZeroTime reports whether a file gives 0 for one of the heartbeat's times, which in kwok means the default.
func isZeroTime(name string, field reflect.Value) bool {
	return slices.Contains(config.HeartbeatFields(), name) && reflect.Indirect(field).IsZero()
}

// withoutGenerated drops the components that kwok wrote into a stored cluster's file.
func (l *Merged) withoutGenerated(source string, read v1alpha1.KwokctlConfiguration) []v1alpha1.Component {
	if read.Status.Version == "" {
		return read.Components
	}
	return slices.DeleteFunc(read.Components, func(c v1alpha1.Component) bool {
		generated := slices.Contains(slices.Concat(config.BuiltInComponents(), kwokcompat.UnsupportedComponents(), addon.Names(), []string{componentname.MetricsServer}), c.Name)
		if generated {
			l.ignore(source, "components["+c.Name+"]")
		}
		return generated
	})
}

// ignoredField is a field of a file that has no effect here.
type ignoredField struct{ source, name string }

func (l *Merged) ignore(source, name string) {
	l.ignored = append(l.ignored, ignoredField{source, name})
}

// warnOfIgnored gives one warning for all ignored fields, as a file that kwok wrote has dozens.
func (l *overridden) warnOfIgnored() {
	names := map[string][]string{}
	for _, field := range l.ignored {
		names[field.source] = append(names[field.source], field.name)
	}
	var parts []string
	for _, source := range slices.Sorted(maps.Keys(names)) {
		parts = append(parts, source+": "+strings.Join(names[source], ", "))
	}
	if len(parts) > 0 {
		l.Warn("ignored, as they are kwok's own defaults or have no meaning here", strings.Join(parts, "; "))
	}
}
