package stageset

import (
	"bytes"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/kustomize"
	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func decode(t *testing.T, documents []yamldoc.Document) []v1alpha1.Stage {
	t.Helper()
	stages := make([]v1alpha1.Stage, len(documents))
	for i, d := range documents {
		unknown, err := d.Decode(&stages[i])
		testutil.NoError(t, err)
		equal(t, "unknown fields", unknown, nil)
	}
	return stages
}

func shown(t *testing.T, names ...string) []v1alpha1.Stage {
	t.Helper()
	text, err := YAML(names...)
	testutil.NoError(t, err)
	documents, err := yamldoc.Read("shown", bytes.NewReader(text))
	testutil.NoError(t, err)
	return decode(t, documents)
}

func TestShownSetsAreWhatKustomizeBuilds(t *testing.T) {
	for _, name := range Names() {
		documents, err := yamldoc.ReadPath(filepath.Join("../../../../../kustomize/stage", name))
		testutil.NoError(t, err)
		equal(t, name, shown(t, name), decode(t, documents))
	}
}

// Users override and delete stages by name.
func TestStageNames(t *testing.T) {
	for sets, want := range map[string]string{
		"fast":           "node-initialize node-heartbeat-with-lease pod-ready pod-complete pod-delete",
		"fast node/fast": "node-initialize node-heartbeat-with-lease pod-ready pod-complete pod-delete",
		"general":        "node-initialize node-heartbeat-with-lease pod-create pod-init-container-running pod-init-container-completed pod-ready pod-complete pod-delete",
		"chaos":          "node-not-ready pod-container-running-failed pod-init-container-running-failed",
		"node/heartbeat": "node-heartbeat",
		"volume/fast":    "pvc-provision pv-bind pvc-delete pv-delete",
	} {
		var names []string
		for _, s := range shown(t, strings.Fields(sets)...) {
			names = append(names, s.Name)
		}
		equal(t, sets, strings.Join(names, " "), want)
	}
}

// Overrides that were written for kwok's stages set next, which steps would hide.
func TestNodeAndPodStagesUseNext(t *testing.T) {
	for _, s := range slices.Concat(shown(t, "fast", "node/heartbeat"), shown(t, "general", "chaos")) {
		if len(s.Spec.Steps) > 0 || s.Spec.Next == nil || len(s.Spec.Next.Patches) > 0 {
			t.Errorf("stage %s: want next, with no steps or patches", s.Name)
		}
	}
}

func TestEveryFileIsInItsDirectorysSet(t *testing.T) {
	files, err := fs.Glob(kustomize.Files, root+"/*/*/*.yaml")
	testutil.NoError(t, err)
	for _, file := range files {
		dir, name := path.Dir(file), strings.TrimSuffix(path.Base(file), ".yaml")
		isNamed := func(s v1alpha1.Stage) bool { return s.Name == name }
		if path.Base(file) != kustomization && !slices.ContainsFunc(shown(t, strings.TrimPrefix(dir, root+"/")), isNamed) {
			t.Errorf("%s has no stage %s", dir, name)
		}
	}
}

func TestYAMLRefuses(t *testing.T) {
	_, err := YAML("pod")
	testutil.WantError(t, err, `no stage set "pod": use one of chaos, fast, general, node/chaos, `)
	_, err = YAML("fast", "general")
	testutil.WantError(t, err, "the sets fast and general each have a stage pod-ready")
}
