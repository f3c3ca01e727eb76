package config

import (
	"maps"
	"reflect"

	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

const extraArgsFlag = "extra-args"

// KubeVersionFlag is the flag that ForEachVersion splits.
const KubeVersionFlag = "kube-version"

// Flags holds what the user gave to the option flags of "create cluster".
type Flags struct {
	values map[string]*flagValue
}

// AddFlags adds the option flags to fs. Load parses their values, so that it can report all problems together.
func AddFlags(fs *pflag.FlagSet) *Flags { return addFlags(fs, true) }

// AddProgramFlags adds only the flags that choose versions and their sources.
func AddProgramFlags(fs *pflag.FlagSet) *Flags { return addFlags(fs, false) }

func addFlags(fs *pflag.FlagSet, all bool) *Flags {
	flags := &Flags{values: map[string]*flagValue{}}
	fields := fieldsOf(&v1alpha1.KwokctlOptions{})
	for _, o := range options() {
		if o.flag != "" && (all || o.choosesPrograms) {
			isBool := valueType(fields[o.field]).Kind() == reflect.Bool
			flags.add(fs, o.flag, o.byDefault, o.help, isBool).Hidden = o.replacement != ""
		}
	}
	if !all {
		return flags
	}
	flags.add(fs, extraArgsFlag, "", "Pass a flag to a component, as `component=key=value`, or component=key for a bare flag; repeatable", false)
	for _, u := range unsupportedOptions() {
		if u.flag != "" {
			flags.add(fs, u.flag, "", "Not supported by this release", u.zero == "false").Hidden = true
		}
	}
	return flags
}

func (f *Flags) add(fs *pflag.FlagSet, name, byDefault, help string, isBool bool) *pflag.Flag {
	f.values[name] = &flagValue{byDefault: byDefault, isBool: isBool}
	flag := fs.VarPF(f.values[name], name, "", help)
	if isBool {
		flag.NoOptDefVal = "true"
	}
	return flag
}

// ForEachVersion returns the flags once for each --kube-version, as if that were the only one.
func (f *Flags) ForEachVersion() []*Flags {
	var each []*Flags
	for _, text := range f.given(KubeVersionFlag) {
		values := maps.Clone(f.values)
		values[KubeVersionFlag] = &flagValue{texts: []string{text}}
		each = append(each, &Flags{values: values})
	}
	if len(each) == 0 {
		return []*Flags{f}
	}
	return each
}

// given returns the texts of a flag, one for each time that it was used.
func (f *Flags) given(name string) []string {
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

func fieldsOf(o *v1alpha1.KwokctlOptions) map[string]reflect.Value {
	return yamldoc.Fields(reflect.ValueOf(o).Elem())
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
