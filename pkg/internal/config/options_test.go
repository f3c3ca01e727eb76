package config_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
)

func TestEachFieldHasOneRow(t *testing.T) {
	var fields []string
	for _, o := range config.Options() {
		fields = append(fields, o.Field)
		if o.Help != "" && o.Group == "" {
			t.Errorf("--%s has no group", o.Flag)
		}
	}
	slices.Sort(fields)
	if diff := cmp.Diff(slices.Sorted(maps.Keys(config.FieldsOf(&v1alpha1.KwokctlOptions{}))), fields); diff != "" {
		t.Error(diff)
	}
	for _, u := range kwokcompat.UnsupportedOptions() {
		if slices.Contains(fields, u.Field) {
			t.Errorf("%s has two rows", u.Field)
		}
		fields = append(fields, u.Field)
	}
}

func TestHelpShowsWhatWorks(t *testing.T) {
	fs := pflag.NewFlagSet("create", pflag.ContinueOnError)
	config.AddFlags(fs)
	help := fs.FlagUsages()
	for text, want := range map[string]bool{
		"--nodes number": true, "(default 10.0.0.0/9)": true, "--extra-args component=key=value": true,
		"--disable-kube-scheduler": false, "--jaeger-image": false, "(default )": false,
	} {
		if strings.Contains(help, text) != want {
			t.Errorf("%q in the help: want %t\n%s", text, want, help)
		}
	}
}

func TestManual(t *testing.T) {
	data, err := os.ReadFile("../../../docs/reference/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	between := func(start, end string) string {
		_, rest, _ := strings.Cut(string(data), start)
		text, _, _ := strings.Cut(rest, end)
		return text
	}
	code := func(prefix, text string) string {
		if text == "" {
			return ""
		}
		return "`" + prefix + text + "`"
	}
	var got, want [][]string
	for row := range strings.SplitSeq(between("| Default | Meaning |\n|---|---|---|---|---|\n", "\n\n"), "\n") {
		cells := strings.Split(row, "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		got = append(got, cells[1:5])
	}
	for _, o := range config.Options() {
		byDefault := code("", o.Default)
		if o.Follows != "" {
			byDefault = "as " + code("", o.Follows)
		}
		want = append(want, []string{code("--", o.Flag), code("", o.Field), code(config.VariablePrefix, o.Variable), byDefault})
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the table of options: %s", diff)
	}

	example, err := load.Cluster(config.Sources{Paths: []string{"-"}, Stdin: strings.NewReader(between("```yaml\n", "```")), Strict: true}, nil)
	if err != nil || example.Cluster.Options.Nodes != 10 || len(example.Cluster.ComponentsPatches) != 1 {
		t.Errorf("the example: got %+v, %v", example, err)
	}
}
