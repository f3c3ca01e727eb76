package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func manifest(apiVersion, kind, metadata string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {" + metadata + "}}\n"
}

func names(objects []object) string {
	var all []string
	for _, o := range objects {
		all = append(all, o.GetName()+o.GetGenerateName())
	}
	return strings.Join(all, " ")
}

func TestRead(t *testing.T) {
	named := func(name string) string { return manifest("v1", "ConfigMap", "name: "+name) }
	for name, tc := range map[string]struct {
		files      map[string]string
		path, want string
		errs       []string
	}{
		"file": {files: map[string]string{"a.txt": named("a") + "---\n" + manifest("v1", "Pod", "generateName: b-")}, path: "a.txt", want: "a b-"},
		"directory": {path: ".", want: "a b c", files: map[string]string{
			"b.yml": named("b"), "a.yaml": named("a"), "README.md": "text", "empty.yaml": "", "sub.yaml/d.yaml": named("d"),
			"c.json": `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "c"}}`,
		}},
		"kustomization": {path: ".", want: "x-a", files: map[string]string{
			"kustomization.yml": "{namePrefix: x-, resources: [a.yaml]}", "a.yaml": named("a"), "b.yaml": named("b"),
		}},
		"kustomization as a file": {files: map[string]string{"k.yaml": "kind: Kustomization"}, path: "k.yaml", errs: []string{"give its directory"}},
		"upper case":              {files: map[string]string{"a.yaml": named("a"), "b.YAML": named("b")}, path: ".", want: "a b"},
		"joined files with marks": {files: map[string]string{"a.yaml": "\ufeff" + named("a") + "---\n\ufeff" + named("b")}, path: "a.yaml", want: "a b"},
		"alias cycle in a kustomization": {path: ".", errs: []string{"limit of 200 levels"}, files: map[string]string{
			"kustomization.yaml": "resources: [a.txt]", "a.txt": manifest("v1", "ConfigMap", "name: a, labels: &a [*a]"),
		}},
		"number in a Secret": {path: "a.yaml", errs: []string{"stringData.pin of the Secret is not a string"}, files: map[string]string{
			"a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {pin: 1234}}",
		}},
		"missing":             {path: "a.yaml", errs: []string{"a.yaml: file does not exist"}},
		"URL":                 {path: "https://a.invalid/a.yaml", errs: []string{"not read from URLs"}},
		"comments only":       {files: map[string]string{"a.yaml": "# none\n"}, path: "a.yaml", errs: []string{"a.yaml has no objects"}},
		"subdirectories only": {files: map[string]string{"sub/a.yaml": named("a")}, path: ".", errs: []string{"subdirectories are not read"}},
		"a chart's file":      {files: map[string]string{"Chart.yaml": "apiVersion: v2\nname: a"}, path: "Chart.yaml", errs: []string{"Helm chart; give its directory"}},
		"all problems together": {
			path: ".",
			files: map[string]string{
				"a.yaml": "a: [", "b.yaml": "kind: Pod\n---\napiVersion: v1", "c.yaml": manifest("v1", "Pod", ""),
				"d.yaml": named("123"), "e.yaml": manifest("a/b/c", "Pod", "name: e"),
			},
			errs: []string{
				"a.yaml: not valid YAML", "b.yaml (document 1): Pod has no apiVersion", "b.yaml (document 2): kind is missing",
				"c.yaml: Pod has no metadata.name", "d.yaml: metadata.name of the ConfigMap is not a string", `e.yaml: apiVersion "a/b/c"`,
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for path, content := range tc.files {
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			bundles, err := Read([]string{tc.path})
			for _, want := range tc.errs {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("error = %v, want one with %q", err, want)
				}
			}
			if tc.errs == nil && (err != nil || names(bundles[0].objects) != tc.want) {
				t.Fatalf("got %v, %v; want %s", bundles, err, tc.want)
			}
		})
	}
}

func TestFromTextDropsAnotherClustersFields(t *testing.T) {
	bundle, err := FromText("texts", []string{"", manifest("v1", "Pod", `name: a, uid: u, resourceVersion: "7", managedFields: [{}]`)})
	if err != nil || bundle.Len() != 1 {
		t.Fatalf("got %v, %v", bundle, err)
	}
	got := bundle.objects[0]
	if diff := cmp.Diff(map[string]any{"name": "a"}, got.Object["metadata"]); diff != "" || got.source != "texts[1]" {
		t.Fatalf("from %s: %s", got.source, diff)
	}
}
