package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

func writeCharts(t *testing.T) string {
	t.Helper()
	enterTempDir(t)
	for _, file := range []string{"dir/Chart.yaml", "both/Chart.yaml", "both/kustomization.yaml", "plain/a.yaml", "a,b=c.yaml", "v.yaml", "my-app-1.2.3-rc.1.tgz"} {
		testutil.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		testutil.NoError(t, os.WriteFile(file, []byte("name: web"), 0o600))
	}
	return testutil.Must(os.Getwd())(t)
}

func TestApplyItems(t *testing.T) {
	dir := writeCharts(t)
	for text, want := range map[string]string{
		"plain":                 "./plain",
		"both":                  "./both",
		"a,b=c.yaml":            "./a,b=c.yaml",
		"absent,2.yaml":         "./absent,2.yaml",
		"dir":                   "./dir,name=web",
		"both,name=a":           "./both,name=a",
		"my-app-1.2.3-rc.1.tgz": "./my-app-1.2.3-rc.1.tgz,name=my-app",

		"oci://example.test:5000/charts/app:1.0.0":    "oci://example.test:5000/charts/app:1.0.0,name=app",
		"https://example.test/lws-v0.9.0.tgz?token=a": "https://example.test/lws-v0.9.0.tgz?token=a,name=lws",
		"app,repo=https://example.test,version=1":     "app,name=app,version=1,repo=https://example.test",
		"dir,set=url=http://a//b/..,values=v.yaml":    "./dir,name=web,values=./v.yaml,set=url=http://a//b/..",
	} {
		loaded, err := input{flags: "--apply " + text}.load(t)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := strings.ReplaceAll(loaded.Cluster.Options.Apply[0], dir, "."); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestChartValuesKeepTheirCommas(t *testing.T) {
	got := testutil.Must(config.ParseChart(`app.tgz,set=list={a,name=b},set-string=text=a\,b,namespace=test,set=brace=a{`))(t)
	want := &config.Chart{Source: "app.tgz", Namespace: "test", Set: []string{"list={a,name=b}", "brace=a{"}, SetString: []string{`text=a\,b`}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadCharts(t *testing.T) {
	writeCharts(t)
	for text, want := range map[string]string{
		"dir,namspace=a":     `no setting "namspace"`,
		"dir,set=a=1,b=2":    "each value needs its own set=",
		"dir,v.yaml":         `no setting "v.yaml"`,
		"dir,set=a":          "want set=KEY=VALUE",
		"dir,name=":          "name is empty",
		"dir,name=a,name=b":  "given twice",
		"dir,name=A":         "want a release name",
		"dir,namespace=a.b":  "want a namespace",
		"dir,version=1":      "leave it out for a directory",
		"dir,values=no.yaml": "no.yaml does not exist",
		"plain,name=a":       "only a Helm chart takes settings",
		"absent,name=a":      "check the chart's path",
		",name=a":            "the chart comes first",
		"dir --apply dir":    "two charts have the release name web",
	} {
		if _, err := (input{flags: "--apply " + text}).load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", text, want, err)
		}
	}
	if _, err := config.ParseChart("dir -n test --set a=b"); err == nil || !strings.Contains(err.Error(), "after commas") {
		t.Errorf("Helm's flags give %v", err)
	}
}
