package config

import (
	"maps"
	"reflect"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config/flaggroup"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
)

// ExtraArgsFlag is the flag that passes arguments to components.
const ExtraArgsFlag = "extra-args"

// KubeVersionFlag is the flag that ForEachVersion splits.
const KubeVersionFlag = "kube-version"

// Flags holds what the user gave to the option flags of "create cluster".
type Flags struct {
	values map[string]*flagValue
}

// AddFlags adds the option flags to fs. Package load parses their values, so that it can report all problems together.
func AddFlags(fs *pflag.FlagSet) *Flags {
	flags := &Flags{}
	flags.Add(fs, FieldsOf(&v1alpha1.KwokctlOptions{}), Options()...)
	flags.Add(fs, nil, Option{Flag: ExtraArgsFlag, Group: flaggroup.Common,
		Help: "Pass a flag to a component, as `component=key=value`, or component=key for a bare flag; repeatable"})
	for _, u := range kwokcompat.UnsupportedOptions() {
		if u.Flag != "" {
			flags.add(fs, Option{Flag: u.Flag, Help: "Not supported by this release"}, u.Zero == "false").Hidden = true
		}
	}
	return flags
}

// AddProgramFlags adds only the flags that choose versions and their sources.
func AddProgramFlags(fs *pflag.FlagSet) *Flags {
	flags := &Flags{}
	flags.Add(fs, FieldsOf(&v1alpha1.KwokctlOptions{}), slices.DeleteFunc(Options(), func(o Option) bool { return !o.ChoosesPrograms })...)
	return flags
}

// Add adds the flags of some options to fs. An option whose field is a bool in fields needs no value.
func (f *Flags) Add(fs *pflag.FlagSet, fields map[string]reflect.Value, declared ...Option) {
	for _, o := range declared {
		if field, typed := fields[o.Field]; o.Flag != "" {
			f.add(fs, o, typed && valueType(field).Kind() == reflect.Bool).Hidden = o.Replacement != ""
		}
	}
}

func (f *Flags) add(fs *pflag.FlagSet, o Option, isBool bool) *pflag.Flag {
	if f.values == nil {
		f.values = map[string]*flagValue{}
	}
	f.values[o.Flag] = &flagValue{byDefault: o.Default, isBool: isBool}
	flag := fs.VarPF(f.values[o.Flag], o.Flag, "", o.Help)
	if isBool {
		flag.NoOptDefVal = "true"
	}
	o.Group.Add(flag)
	return flag
}

// ForEachVersion returns the flags once for each --kube-version, as if that were the only one.
func (f *Flags) ForEachVersion() []*Flags {
	var each []*Flags
	for _, text := range f.Given(KubeVersionFlag) {
		values := maps.Clone(f.values)
		values[KubeVersionFlag] = &flagValue{texts: []string{text}}
		each = append(each, &Flags{values: values})
	}
	if len(each) == 0 {
		return []*Flags{f}
	}
	return each
}

// Given returns the texts of a flag, one for each time that it was used.
func (f *Flags) Given(name string) []string {
	if f == nil || f.values[name] == nil {
		return nil
	}
	return f.values[name].texts
}

// flagValue is a pflag.Value that only collects text.
type flagValue struct {
	byDefault string
	isBool    bool
	texts     []string
}

func (v *flagValue) Set(text string) error {
	v.texts = append(v.texts, text)
	return nil
}

func (v *flagValue) String() string {
	if len(v.texts) == 0 {
		return v.byDefault
	}
	return v.texts[len(v.texts)-1]
}

func (v *flagValue) Type() string {
	if v.isBool {
		return "bool"
	}
	return "value"
}

// AnyGiven reports whether the user gave one of the option flags in fs.
func AnyGiven(fs *pflag.FlagSet) bool {
	given := false
	fs.Visit(func(flag *pflag.Flag) {
		_, isOption := flag.Value.(*flagValue)
		given = given || isOption
	})
	return given
}
