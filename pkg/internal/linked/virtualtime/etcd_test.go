package virtualtime

import (
	"path/filepath"
	"testing"
	"testing/synctest"

	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"
)

func TestWatchersThatAreFarBehindCatchUpInNoTime(t *testing.T) {
	const writes = 2500
	syncWatchersAtOnce()
	path := filepath.Join(t.TempDir(), "db")
	synctest.Test(t, func(t *testing.T) {
		file := backend.NewDefaultBackend(zap.NewNop(), path)
		defer func() { _ = file.Close() }()
		store := mvcc.New(zap.NewNop(), file, &lease.FakeLessor{}, mvcc.StoreConfig{})
		defer func() { _ = store.Close() }()
		for range writes {
			store.Put([]byte("busy"), nil, lease.NoLease)
		}
		stream := store.NewWatchStream()
		defer stream.Close()
		for _, key := range []string{"busy", "quiet"} {
			if _, err := stream.Watch(t.Context(), 0, []byte(key), nil, 1); err != nil {
				t.Fatal(err)
			}
		}
		if got := len((<-stream.Chan()).Events); got != writes {
			t.Errorf("the first pass gave %d events, want %d", got, writes)
		}
	})
}
