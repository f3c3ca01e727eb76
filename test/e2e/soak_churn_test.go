//go:build e2e

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestSoakChurn(t *testing.T) {
	if !soaking() {
		t.Skip("it takes an hour: make soak runs it")
	}
	t.Parallel()
	const length, logLimit = time.Hour, 64 << 20
	c := newCluster(t, "--nodes", "10")
	c.kwokctl("kubectl", "create", "deployment", "web", "--image", "example.test/web", "--replicas", "50")
	database := filepath.Join(c.clusterDir("kwok"), "etcd", "member", "snap", "db")
	size := func() int64 { return testutil.Must(os.Stat(database))(t).Size() }

	// A fixed pace makes the halves comparable.
	pace := time.NewTicker(10 * time.Second)
	defer pace.Stop()
	var halfway int64
	rollouts := 0
	for began := time.Now(); time.Since(began) < length; rollouts++ {
		c.kwokctl("kubectl", "rollout", "restart", "deployment/web")
		c.kwokctl("kubectl", "rollout", "status", "deployment/web")
		if <-pace.C; time.Since(began) < length/2 {
			halfway = size()
		}
	}
	logs := sizeOfTree(t, filepath.Join(c.clusterDir("kwok"), "logs"))
	t.Logf("%d rollouts of 50 pods. etcd's file had %d MiB halfway and %d at the end, its directory %d, and the logs %d",
		rollouts, halfway>>20, size()>>20, sizeOfTree(t, filepath.Join(c.clusterDir("kwok"), "etcd"))>>20, logs>>20)
	// Events live for an hour, so they still add up. With no compaction the file would double.
	if size() > halfway*7/4 || logs > logLimit {
		t.Error("that is not bounded")
	}
}

func sizeOfTree(t *testing.T, root string) (total int64) {
	t.Helper()
	testutil.Must(0, filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			total += testutil.Must(entry.Info())(t).Size()
		}
		return err
	}))(t)
	return total
}
