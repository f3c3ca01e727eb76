package kwokctl

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/clock"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cmd/kwok"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage/stagetest"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/inject"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/report"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/skewcheck"
)

var promise = flag.Bool("promise", false, "Add what is new to "+promisesFile)

// promisesFile has a line for each name that users' scripts, files and tests may rely on. It only grows.
//
// A name belongs there if the user docs show it:
//   - the commands, flags and variables that are not hidden;
//   - the keys of JSON and YAML output;
//   - the fields that users write in YAML, which the types of pkg/apis declare;
//   - the Go API of pkg/kwoktest.
//
// The docs show no other Go names, so constants, functions, list types and deep copies of pkg/apis
// are left out. Flags and keys that several commands share are listed for one of them.
const promisesFile = "testdata/promises.txt"

func TestNothingPromisedDisappears(t *testing.T) {
	data, err := os.ReadFile(promisesFile)
	if err != nil {
		t.Fatal(err)
	}
	promised := sets.New(strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })...)
	present := commandLines(t).Union(outputKeys(t)).Union(goAPI(t, "pkg/apis", yamlFields)).Union(goAPI(t, "pkg/kwoktest", exports))

	for _, gone := range sets.List(promised.Difference(present)) {
		t.Errorf("this is gone or has changed, which breaks users' programs: %s", gone)
	}
	if *promise {
		if err := os.WriteFile(promisesFile, []byte(strings.Join(sets.List(promised.Union(present)), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if added := sets.List(present.Difference(promised)); len(added) > 0 {
		t.Errorf("these are new, and will have to stay; `make promise` records them:\n%s", strings.Join(added, "\n"))
	}
}

// commandLines are the commands, flags and variables of both programs.
func commandLines(t *testing.T) sets.Set[string] {
	commands := commandsByPath(t)
	// A command that has all of these gets one line for them, which is gone as soon as it loses one.
	// A new flag that only `create cluster` takes must be named here.
	clusterFlags := flagNames(commands["create cluster"]).Delete("--foreground", "--kubeconfig", "--timeout", "--wait")

	lines := sets.New[string]()
	add := func(command *cobra.Command) {
		lines.Insert("command " + command.CommandPath())
		flags := flagNames(command)
		if command != commands["create cluster"] && flags.IsSuperset(clusterFlags) {
			flags = flags.Difference(clusterFlags).Insert("(the cluster flags of create cluster)")
		}
		for name := range flags {
			lines.Insert("flag " + command.CommandPath() + " " + name)
		}
	}
	for _, command := range commands {
		if !command.Hidden {
			add(command)
		}
	}
	add(kwok.NewCommand(nil, func(string) string { return "" }))
	for _, name := range optionVariables(t) {
		lines.Insert("variable " + name)
	}
	return lines
}

func flagNames(command *cobra.Command) sets.Set[string] {
	names := sets.New[string]()
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		names.Insert("--" + flag.Name)
		if flag.Shorthand != "" {
			names.Insert("-" + flag.Shorthand)
		}
	})
	return names
}

// outputKeys are the paths in what each command prints as JSON or YAML.
func outputKeys(t *testing.T) sets.Set[string] {
	outputs := map[string]reflect.Type{
		"check skew":     reflect.TypeFor[[]skewcheck.Finding](),
		"explain pod":    reflect.TypeFor[explain.Explanation](),
		"get artifacts":  reflect.TypeFor[[]string](),
		"get clock":      reflect.TypeFor[clock.Status](),
		"get clusters":   reflect.TypeFor[[]handle.Status](),
		"get components": reflect.TypeFor[[]daemonapi.Component](),
		"get faults":     reflect.TypeFor[[]inject.Active](),
		"get kubeconfig": nil, // The format is kubectl's.
		"get versions":   reflect.TypeFor[[]plannedVersion](),
		"report":         reflect.TypeFor[report.Report](),
		"stage test":     reflect.TypeFor[stagetest.Report](),
		"version":        reflect.TypeFor[versions](),
		"wait":           reflect.TypeFor[readiness.Verdict](),
	}
	keys := sets.New[string]()
	addKeys(keys, "output report --compare ", reflect.TypeFor[report.Comparison]())
	for path, command := range commandsByPath(t) {
		output, listed := outputs[path]
		if option := command.Flags().Lookup("output"); !listed && option != nil && strings.Contains(option.Usage, "json") {
			t.Errorf("`%s` prints JSON: list its type here", path)
		}
		if output != nil {
			addKeys(keys, "output "+path+" ", output)
		}
	}
	return keys
}

func addKeys(keys sets.Set[string], path string, of reflect.Type) {
	switch kind := of.Kind(); {
	case of.Implements(reflect.TypeFor[json.Marshaler]()):
		keys.Insert(path)
	case of == reflect.TypeFor[readiness.Verdict]() && path != "output wait ":
		keys.Insert(path + " (the output of wait)")
	case kind == reflect.Pointer:
		addKeys(keys, path, of.Elem())
	case kind == reflect.Slice:
		addKeys(keys, path+"[]", of.Elem())
	case kind == reflect.Map:
		addKeys(keys, path+".*", of.Elem())
	case kind == reflect.Struct:
		for field := range of.Fields() {
			switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case name == "" && field.Anonymous:
				addKeys(keys, path, field.Type)
			case name != "-" && field.IsExported():
				addKeys(keys, path+"."+cmp.Or(name, field.Name), field.Type)
			}
		}
	default:
		keys.Insert(path)
	}
}
