package controlplane

import (
	"context"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
)

// unmapHistory takes etcd's file out of the process's resident set each time that it has grown by unmapStep. Most of it is
// history that nothing reads again, and the kernel's OOM killer counts it against the daemon. The pages stay in the page cache.
func unmapHistory(ctx context.Context, store backend.Backend) {
	const unmapStep = 16 << 20
	unmapped := store.Size()
	wait.UntilWithContext(ctx, func(context.Context) {
		if size := store.Size(); size > unmapped+unmapStep {
			unmapped = size
			unmapFile(store)
		} else {
			unmapped = min(unmapped, size)
		}
	}, 5*time.Second)
}

func unmapFile(store backend.Backend) {
	// A defragmentation replaces the database under this lock.
	lock := private.Field[sync.RWMutex](store, "mu")
	if !lock.TryRLock() {
		return
	}
	defer lock.RUnlock()
	db := *private.Field[*bolt.DB](store, "db")
	// The mapping does not move during a transaction.
	_ = db.View(func(*bolt.Tx) error { return unix.Madvise(*private.Field[[]byte](db, "dataref"), unix.MADV_DONTNEED) })
}
