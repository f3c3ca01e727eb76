package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

func TestRuntimesTakesAnInstalledEngine(t *testing.T) {
	dir := enterTempDir(t)
	if err := os.WriteFile(filepath.Join(dir, config.Podman), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	loaded := input{files: withOptions("runtimes: [kind, docker, podman, binary]"), env: map[string]string{"PATH": dir}}.mustLoad(t)
	if got := loaded.Cluster.Options.Runtime; got != config.Podman {
		t.Errorf("got %s", got)
	}
}
