package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRuntimesTakesAnInstalledEngine(t *testing.T) {
	dir := enterScratch(t)
	if err := os.WriteFile(filepath.Join(dir, Podman), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	loaded := input{files: withOptions("runtimes: [kind, docker, podman, binary]"), env: map[string]string{"PATH": dir}}.mustLoad(t)
	if got := loaded.Cluster.Options.Runtime; got != Podman {
		t.Errorf("got %s", got)
	}
}
