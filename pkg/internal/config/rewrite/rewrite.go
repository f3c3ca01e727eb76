package rewrite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	kwokctlv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// Rewritten is configuration as YAML.
type Rewritten struct {
	// Text is empty if there is nothing to write.
	Text []byte
	// Warnings are for the user, one line each.
	Warnings []string
}

// View shows the sources merged, with the variables applied and every default filled in.
func View(sources Sources) (Rewritten, error) {
	l := merge(sources)
	// Resolving changes the options in place, so they are taken first.
	defaulted, err := yamldoc.DraftOf(l.merged())
	loaded, invalid := l.resolve(nil)
	if err := cmp.Or(invalid, err); err != nil {
		return Rewritten{}, err
	}
	others := slices.DeleteFunc(l.documents, func(d yamldoc.Document) bool { return d.Kind == v1alpha1.KwokctlConfigurationKind })
	drafts := append(mergeConfigurations(draftsOf(others)), defaulted)
	text, err := yamldoc.Render(drafts)
	return Rewritten{text, loaded.Warnings}, err
}

// merged is the KwokctlConfiguration that says as much as all those that were read, and the variables.
func (l *loader) merged() v1alpha1.KwokctlConfiguration {
	merged := l.Cluster
	// Written out, these defaults would win over, or contradict, the setting that they now give way to.
	rangesMayMove := l.rangesMayMove()
	for field, givesWay := range map[string]bool{
		"runtime":         len(l.options.Runtimes) > 0,
		"podCIDR":         rangesMayMove,
		"serviceCIDR":     rangesMayMove,
		"nodeCIDR":        rangesMayMove,
		"simulateMetrics": slices.Contains(l.options.Disable, componentname.MetricsServer),
	} {
		if givesWay && l.origins[field] == "" {
			fieldsOf(&merged.Options)[field].SetZero()
		}
	}
	for field := range monitorDefaults() {
		if l.hasMonitorDefault(field) {
			merged.Options.HeartbeatFactor = 0
			fieldsOf(&merged.Options)[field].SetZero()
		}
	}
	for _, own := range l.own {
		merged.Components = append(merged.Components, own.Component)
	}
	for _, p := range l.patches {
		at := slices.IndexFunc(merged.ComponentsPatches, func(other v1alpha1.ComponentPatch) bool { return other.Name == p.Name })
		if at < 0 {
			at, merged.ComponentsPatches = len(merged.ComponentsPatches), append(merged.ComponentsPatches, v1alpha1.ComponentPatch{Name: p.Name})
		}
		joined := &merged.ComponentsPatches[at]
		joined.ExtraArgs, joined.ExtraEnvs = append(joined.ExtraArgs, p.ExtraArgs...), append(joined.ExtraEnvs, p.ExtraEnvs...)
	}
	return merged
}

// Tidy returns the default file with the other sources and the variables merged into it.
// It adds no default, and keeps comments and what this release does not know.
func Tidy(sources Sources) (Rewritten, error) {
	l := merge(sources)
	wanted, err := yamldoc.DraftOf(l.merged())
	variables, variablesErr := l.variablesDraft()
	controller := l.controller
	loaded, invalid := l.resolve(nil)
	if err := cmp.Or(invalid, err, variablesErr); err != nil {
		return Rewritten{}, err
	}
	var comments []byte
	if len(l.inDefaultFile) == 0 {
		comments, _ = os.ReadFile(sources.DefaultFile) // It has just been read, or does not exist.
	}
	drafts := func() []*yamldoc.Draft { return append(draftsOf(l.newDocuments()), variables...) }
	apart, err := yamldoc.Render(drafts(), comments)
	if err != nil {
		return Rewritten{}, fmt.Errorf("%s: %w", sources.DefaultFile, err)
	}
	// One document cannot always say what several do: frozen defaults, for one, are known by their neighbours.
	if text, err := yamldoc.Render(mergeConfigurations(drafts()), comments); err == nil && l.means(text, wanted, controller) {
		return Rewritten{text, loaded.Warnings}, nil
	}
	return Rewritten{apart, loaded.Warnings}, nil
}

// newDocuments leaves out the objects that an earlier tidy has already put into the default file.
func (l *loader) newDocuments() []yamldoc.Document {
	stored := map[string]int{}
	for _, draft := range draftsOf(l.inDefaultFile) {
		stored[draft.Value()]++
	}
	seen := map[string]int{}
	return slices.DeleteFunc(slices.Clone(l.documents), func(d yamldoc.Document) bool {
		value := draftsOf([]yamldoc.Document{d})[0].Value()
		seen[value]++
		return !isConfiguration(d.Kind) && stored[value] > 0 && seen[value] > stored[value]
	})
}

// variablesDraft returns a document of the options that variables set, unless there are none.
func (l *loader) variablesDraft() ([]*yamldoc.Draft, error) {
	// A struct would leave out a false or a 0 that is to override a file.
	values := map[string]any{}
	for _, o := range options() {
		if l.variable(o.variable) != "" {
			values[o.field] = l.fields[o.field].Interface()
		}
	}
	if len(values) == 0 {
		return nil, nil
	}
	draft, err := yamldoc.DraftOf(map[string]any{"apiVersion": v1alpha1.APIVersion, "kind": v1alpha1.KwokctlConfigurationKind, "options": values})
	return []*yamldoc.Draft{draft}, err
}

// means reports whether a text, read alone, gives the wanted configurations.
func (l *loader) means(text []byte, wanted *yamldoc.Draft, controller v1alpha1.KwokOptions) bool {
	again := merge(Sources{Paths: []string{"-"}, Stdin: bytes.NewReader(text), Getenv: HomeOnly(l.sources.Getenv)})
	got, err := yamldoc.DraftOf(again.merged())
	return err == nil && len(again.problems) == 0 && got.Value() == wanted.Value() && reflect.DeepEqual(again.controller, controller)
}

// HomeOnly is an environment with no KWOK_* variable.
func HomeOnly(getenv func(string) string) func(string) string {
	return func(name string) string {
		if strings.HasPrefix(name, variablePrefix) {
			return ""
		}
		return getenv(name)
	}
}

// Convert normalises one file by itself. It changes no value, and so checks none.
// With inPlace, it gives no text for a file that YAML must not replace.
func Convert(sources Sources, path string, inPlace bool) (Rewritten, error) {
	if info, err := os.Stat(path); inPlace && (path == "-" || strings.HasPrefix(path, "~/") || err == nil && !info.Mode().IsRegular()) {
		return Rewritten{}, fmt.Errorf("%s is not a file that can be rewritten: leave out --write, or name its files", path)
	}
	documents, err := (&loader{sources: sources}).read(path)
	switch {
	case err != nil:
		return Rewritten{}, errors.New(strings.TrimPrefix(err.Error(), "flag --config: "))
	case len(documents) == 0:
		return Rewritten{Warnings: []string{path + " is empty"}}, nil
	case inPlace && documents[0].IsJSON():
		return Rewritten{Warnings: []string{path + " is JSON, and is left as it is; without --write it is printed as YAML"}}, nil
	}
	for _, d := range documents {
		if d.Kind == "" {
			return Rewritten{}, fmt.Errorf("%s: the document has no kind, so it is no configuration; add one", d.Source)
		}
	}
	text, err := yamldoc.Render(draftsOf(documents))
	if err != nil {
		return Rewritten{}, fmt.Errorf("%s: %w", path, err)
	}
	return Rewritten{Text: text}, nil
}

// draftsOf gives each document of a known kind its apiVersion.
func draftsOf(documents []yamldoc.Document) []*yamldoc.Draft {
	var drafts []*yamldoc.Draft
	for _, d := range documents {
		draft := d.Draft()
		switch _, isKwoks := kwokkind.Named(d.Kind); {
		case isKwoks:
			draft.SetDefault("apiVersion", kwokv1alpha1.APIVersion)
		case objectKinds()[d.Kind] != nil:
			draft.SetDefault("apiVersion", kwokctlv1alpha1.APIVersion)
		case isConfiguration(d.Kind) || d.Kind == v1alpha1.KwokctlResourceKind:
			draft.SetDefault("apiVersion", v1alpha1.APIVersion)
		}
		drafts = append(drafts, draft)
	}
	return drafts
}

func isConfiguration(kind string) bool {
	return kind == v1alpha1.KwokctlConfigurationKind || kind == v1alpha1.KwokConfigurationKind
}

// mergeConfigurations leaves one draft of each of the two kinds whose documents merge.
func mergeConfigurations(drafts []*yamldoc.Draft) []*yamldoc.Draft {
	first := map[string]*yamldoc.Draft{}
	return slices.DeleteFunc(drafts, func(draft *yamldoc.Draft) bool {
		earlier := first[draft.Kind]
		if earlier != nil {
			earlier.Merge(draft, "components", "componentsPatches")
		} else if isConfiguration(draft.Kind) {
			first[draft.Kind] = draft
		}
		return earlier != nil
	})
}
