// Package reader does the part of loading that kwokctl and the program kwok share: it reads files,
// keeps the origin of each option, resolves paths and collects problems.
package reader

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
)

// Reader is a configuration while it is being read.
type Reader struct {
	*config.Loaded
	Sources config.Sources
	// Options is Cluster.Options, and Fields holds its fields by JSON name.
	Options  *v1alpha1.KwokctlOptions
	Fields   map[string]reflect.Value
	Problems []error
	// Documents are all that were read, and InDefaultFile those of them that the default file holds.
	Documents, InDefaultFile []yamldoc.Document
	// Controller is the KwokConfigurations merged, and ControllerSources the document that set each of its options.
	Controller        v1alpha1.KwokOptions
	ControllerSources map[string]string
}

// New returns a Reader that holds the defaults.
func New(sources config.Sources) *Reader {
	if sources.Getenv == nil {
		sources.Getenv = func(string) string { return "" }
	}
	r := &Reader{Loaded: &config.Loaded{Origins: map[string]string{}}, Sources: sources, ControllerSources: map[string]string{}}
	r.Cluster.APIVersion, r.Cluster.Kind = v1alpha1.APIVersion, v1alpha1.KwokctlConfigurationKind
	r.Options = &r.Cluster.Options
	r.Fields = config.FieldsOf(r.Options)

	for _, o := range config.Options() {
		r.SetDefault(o)
	}
	return r
}

// Fail records a problem. where is the flag, variable or place in a file that caused it.
func (r *Reader) Fail(where string, err error) {
	r.Problems = append(r.Problems, fmt.Errorf("%s: %w", where, err))
}

// Warn records a warning.
func (r *Reader) Warn(where, text string) {
	r.Warnings = append(r.Warnings, where+": "+text)
}

// Refuse records that the user asked for a feature of kwok that this release lacks.
func (r *Reader) Refuse(where, remedy string) {
	r.Fail(where, fmt.Errorf("%w; remove it: %s", kwokcompat.ErrUnsupported, remedy))
}

// Origin names an option in a message: the flag, variable or file that set it, or else its default.
func (r *Reader) Origin(field string) string {
	if origin := r.Origins[field]; origin != "" {
		return origin
	}
	for _, o := range config.Options() {
		if o.Field == field && o.Flag != "" {
			return "the default of --" + o.Flag
		}
	}
	return "the default of options." + field
}

// SetDefault resets an option to its default.
func (r *Reader) SetDefault(o config.Option) {
	delete(r.Origins, o.Field)
	r.Fields[o.Field].SetZero()
	if o.Default == "" {
		return
	}
	if err := config.SetText(r.Fields[o.Field], o.Default); err != nil {
		r.Fail(r.Origin(o.Field), err)
	}
}

// Check records a problem for the value of an option, or for each item of its list, that fails the option's check.
func (r *Reader) Check(o config.Option) {
	if o.Check == nil {
		return
	}
	for _, text := range config.TextsOf(r.Fields[o.Field]) {
		if err := o.Check(text); err != nil {
			r.Fail(r.Origin(o.Field), err)
		}
	}
}

// Set gives an option the value of a flag or variable.
func (r *Reader) Set(o config.Option, origin string, texts ...string) {
	field := r.Fields[o.Field]
	if o.Unsplit {
		field.Set(reflect.ValueOf(slices.Clone(texts)))
	} else if err := config.SetText(field, texts...); err != nil {
		if limit := o.Limit(); limit > 0 {
			err = fmt.Errorf("want a whole number from 0 to %d, found %q", limit, texts[len(texts)-1])
		}
		r.Fail(origin, err)
		return
	}
	r.Origins[o.Field] = origin
	if config.IsEmpty(field) {
		r.SetDefault(o)
	}
}
