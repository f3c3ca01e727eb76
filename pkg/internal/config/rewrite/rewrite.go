// Package rewrite prints and rewrites configuration files, for `kwokctl config view`, `tidy` and `convert`.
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

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	kwokctlv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
	"github.com/kwokctl/kwokctl/pkg/internal/config/reader"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// Result is configuration as YAML.
type Result struct {
	// Text is empty if there is nothing to write.
	Text []byte
	// Warnings are for the user, one line each.
	Warnings []string
}

// View shows the sources merged, with the variables applied and every default filled in.
func View(sources config.Sources) (Result, error) {
	l := load.Merge(sources)
	// Resolving changes the options in place, so they are taken first.
	defaulted, err := yamldoc.DraftOf(merged(l))
	loaded, invalid := l.Resolve(nil)
	if err := cmp.Or(invalid, err); err != nil {
		return Result{}, err
	}
	others := slices.DeleteFunc(l.Documents, func(d yamldoc.Document) bool { return d.Kind == v1alpha1.KwokctlConfigurationKind })
	drafts := append(mergeConfigurations(draftsOf(others)), defaulted)
	text, err := yamldoc.Render(drafts)
	return Result{text, loaded.Warnings}, err
}

// merged returns one KwokctlConfiguration that is equivalent to all those that were read, and the variables.
func merged(l *load.Merged) v1alpha1.KwokctlConfiguration {
	cluster := l.Cluster
	// These defaults are left out where writing them would override, or contradict, another setting.
	rangesMayMove := l.RangesMayMove()
	for field, mayChange := range map[string]bool{
		"runtime":         len(l.Options.Runtimes) > 0,
		"podCIDR":         rangesMayMove,
		"serviceCIDR":     rangesMayMove,
		"nodeCIDR":        rangesMayMove,
		"simulateMetrics": slices.Contains(l.Options.Disable, componentname.MetricsServer),
	} {
		if mayChange && l.Origins[field] == "" {
			config.FieldsOf(&cluster.Options)[field].SetZero()
		}
	}
	for field := range config.MonitorDefaults() {
		if l.HasMonitorDefault(field) {
			cluster.Options.HeartbeatFactor = 0
			config.FieldsOf(&cluster.Options)[field].SetZero()
		}
	}
	for _, own := range l.UserComponents {
		cluster.Components = append(cluster.Components, own.Component)
	}
	for _, p := range l.Patches {
		at := slices.IndexFunc(cluster.ComponentsPatches, func(other v1alpha1.ComponentPatch) bool { return other.Name == p.Name })
		if at < 0 {
			at, cluster.ComponentsPatches = len(cluster.ComponentsPatches), append(cluster.ComponentsPatches, v1alpha1.ComponentPatch{Name: p.Name})
		}
		joined := &cluster.ComponentsPatches[at]
		joined.ExtraArgs, joined.ExtraEnvs = append(joined.ExtraArgs, p.ExtraArgs...), append(joined.ExtraEnvs, p.ExtraEnvs...)
	}
	return cluster
}

// Tidy returns the default file with the other sources and the variables merged into it.
// It adds no default, and keeps comments and what this release does not know.
func Tidy(sources config.Sources) (Result, error) {
	l := load.Merge(sources)
	wanted, err := yamldoc.DraftOf(merged(l))
	variables, variablesErr := variablesDraft(l)
	controller := l.Controller
	loaded, invalid := l.Resolve(nil)
	if err := cmp.Or(invalid, err, variablesErr); err != nil {
		return Result{}, err
	}
	var comments []byte
	if len(l.InDefaultFile) == 0 {
		comments, _ = os.ReadFile(sources.DefaultFile) // It has just been read, or does not exist.
	}
	drafts := func() []*yamldoc.Draft { return append(draftsOf(newDocuments(l)), variables...) }
	apart, err := yamldoc.Render(drafts(), comments)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", sources.DefaultFile, err)
	}
	// Merging can change the meaning: a default that kwok wrote out is recognised by the other options in its document.
	if text, err := yamldoc.Render(mergeConfigurations(drafts()), comments); err == nil && loadsAs(l, text, wanted, controller) {
		return Result{text, loaded.Warnings}, nil
	}
	return Result{apart, loaded.Warnings}, nil
}

// newDocuments leaves out the objects that an earlier tidy has already put into the default file.
func newDocuments(l *load.Merged) []yamldoc.Document {
	stored := map[string]int{}
	for _, draft := range draftsOf(l.InDefaultFile) {
		stored[draft.Value()]++
	}
	seen := map[string]int{}
	return slices.DeleteFunc(slices.Clone(l.Documents), func(d yamldoc.Document) bool {
		value := draftsOf([]yamldoc.Document{d})[0].Value()
		seen[value]++
		return !isConfiguration(d.Kind) && stored[value] > 0 && seen[value] > stored[value]
	})
}

// variablesDraft returns a document of the options that variables set, unless there are none.
func variablesDraft(l *load.Merged) ([]*yamldoc.Draft, error) {
	// A struct would leave out a false or a 0 that is to override a file.
	values := map[string]any{}
	for _, o := range config.Options() {
		if l.Variable(o.Variable) != "" {
			values[o.Field] = l.Fields[o.Field].Interface()
		}
	}
	if len(values) == 0 {
		return nil, nil
	}
	draft, err := yamldoc.DraftOf(map[string]any{"apiVersion": v1alpha1.APIVersion, "kind": v1alpha1.KwokctlConfigurationKind, "options": values})
	return []*yamldoc.Draft{draft}, err
}

// loadsAs reports whether a text, read alone, gives the wanted configurations.
func loadsAs(l *load.Merged, text []byte, wanted *yamldoc.Draft, controller v1alpha1.KwokOptions) bool {
	again := load.Merge(config.Sources{Paths: []string{"-"}, Stdin: bytes.NewReader(text), Getenv: config.HomeOnly(l.Sources.Getenv)})
	got, err := yamldoc.DraftOf(merged(again))
	return err == nil && len(again.Problems) == 0 && got.Value() == wanted.Value() && reflect.DeepEqual(again.Controller, controller)
}

// Convert normalises one file on its own. It changes no value, and so checks none.
// With inPlace, it returns no text for a file that must not be overwritten with YAML.
func Convert(sources config.Sources, path string, inPlace bool) (Result, error) {
	if info, err := os.Stat(path); inPlace && (path == "-" || strings.HasPrefix(path, "~/") || err == nil && !info.Mode().IsRegular()) {
		return Result{}, fmt.Errorf("%s is not a file that can be rewritten: leave out --write, or name its files", path)
	}
	documents, err := reader.New(sources).Read(path)
	switch {
	case err != nil:
		return Result{}, errors.New(strings.TrimPrefix(err.Error(), "flag --config: "))
	case len(documents) == 0:
		return Result{Warnings: []string{path + " is empty"}}, nil
	case inPlace && documents[0].IsJSON():
		return Result{Warnings: []string{path + " is JSON, and is left as it is; without --write it is printed as YAML"}}, nil
	}
	for _, d := range documents {
		if d.Kind == "" {
			return Result{}, fmt.Errorf("%s: the document has no kind, so it is no configuration; add one", d.Source)
		}
	}
	text, err := yamldoc.Render(draftsOf(documents))
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", path, err)
	}
	return Result{Text: text}, nil
}

// draftsOf gives each document of a known kind its apiVersion.
func draftsOf(documents []yamldoc.Document) []*yamldoc.Draft {
	var drafts []*yamldoc.Draft
	for _, d := range documents {
		draft := d.Draft()
		switch _, isKwoks := kwokkind.Named(d.Kind); {
		case isKwoks:
			draft.SetDefault("apiVersion", kwokv1alpha1.APIVersion)
		case reader.ObjectKinds()[d.Kind] != nil:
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
