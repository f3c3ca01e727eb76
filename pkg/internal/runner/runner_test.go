package runner

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/kwokctl/kwokctl/pkg/internal/daemon"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

func TestFilesOfDeletedObjectsLastWhileAChangeMayBeUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := workdir.Dir(t.TempDir())
		backup := dir.Backup(workdir.Upgrade)
		files := []string{filepath.Join(dir.Pods(), "uid"), filepath.Join(dir.Volumes(), "persistent", "data", "uid")}
		for _, path := range append(files, backup.Path()) {
			if err := os.MkdirAll(path, 0o700); err != nil {
				t.Fatal(err)
			}
		}
		start := func() daemon.Runner {
			r := New(daemon.RunnerOptions{Dir: dir, Plan: &plan.Plan{}, Logger: slog.New(slog.DiscardHandler)})
			r.Connect(fake.NewClientset())
			r.Attach(func(types.NamespacedName) {}, nil)
			return r
		}
		exist := func(when string, want bool) {
			t.Helper()
			time.Sleep(time.Minute)
			for _, path := range files {
				if _, err := os.Stat(path); (err == nil) != want {
					t.Errorf("%s, %s exists: %t, want %t", when, path, err == nil, want)
				}
			}
		}
		r := start()
		exist("during the upgrade", true)
		r.Close()
		exist("after a stop during the upgrade", true)

		defer start().Close()
		if err := backup.Drop(); err != nil {
			t.Fatal(err)
		}
		exist("after the upgrade", false)
	})
}
