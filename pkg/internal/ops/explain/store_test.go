package explain

import (
	"os"
	"path/filepath"
	"testing"
)

func storeOf(t *testing.T, dir string, decisions ...Decision) *Store {
	t.Helper()
	store, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.file.Close() })
	for _, decision := range decisions {
		if err := store.Add(decision); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func TestLatestSurvivesRotationAndACrash(t *testing.T) {
	dir := t.TempDir()
	if err := storeOf(t, dir, Decision{Pod: "ns/old", Node: "n0"}, Decision{Pod: "ns/a", Node: "n1"}).file.Rotate(); err != nil {
		t.Fatal(err)
	}
	storeOf(t, dir, Decision{Pod: "ns/a", Node: "n2"}, Decision{Pod: "ns/a", Node: "cut short"})
	current := filepath.Join(dir, currentFile)
	info, err := os.Stat(current)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(current, info.Size()-8); err != nil {
		t.Fatal(err)
	}
	storeOf(t, dir, Decision{Pod: "ns/ab", Node: "n3"})

	for pod, want := range map[string]string{"ns/old": "n0", "ns/a": "n2", "ns/ab": "n3", "s/a": ""} {
		got, err := Latest(dir, pod)
		if err != nil || (got == nil) != (want == "") || got != nil && got.Node != want {
			t.Errorf("%s: got %+v, %v; want node %q", pod, got, err, want)
		}
	}
}
