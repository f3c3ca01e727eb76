package controlplane

import (
	"bytes"
	"testing"

	backendtesting "go.etcd.io/etcd/server/v3/storage/backend/testing"
	"go.etcd.io/etcd/server/v3/storage/schema"
)

func TestUnmappingKeepsTheData(t *testing.T) {
	store, _ := backendtesting.NewDefaultTmpBackend(t)
	defer backendtesting.Close(t, store)
	key, value := []byte("key"), bytes.Repeat([]byte("value"), 10_000)
	writing := store.BatchTx()
	writing.LockOutsideApply()
	writing.UnsafeCreateBucket(schema.Test)
	writing.UnsafePut(schema.Test, key, value)
	writing.Unlock()
	store.ForceCommit()

	unmapFile(store)
	reading := store.ReadTx()
	reading.RLock()
	defer reading.RUnlock()
	if _, values := reading.UnsafeRange(schema.Test, key, nil, 0); len(values) != 1 || !bytes.Equal(values[0], value) {
		t.Errorf("read %d values, or another than was written", len(values))
	}
}
