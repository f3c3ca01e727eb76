// Package etcddata turns a snapshot into the data of a cluster's etcd. The
// snapshot may come from another cluster.
package etcddata

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/kwokctl/kwokctl/pkg/internal/etcdfile"
)

// Editor is the etcdfile.Editor of the linked etcd.
type Editor struct{}

// Prepare checks a snapshot whole, and works out what must change for it to fit.
func (Editor) Prepare(path string, target etcdfile.Target) (etcdfile.Restore, error) {
	if err := etcdfile.Verify(path); err != nil {
		return etcdfile.Restore{}, fmt.Errorf("%w: copy or save it again", err)
	}
	var (
		fitted *fitting
		latest int64
		last   int64
	)
	err := transact(path, false, func(tx *bolt.Tx) error {
		latest, last = revision(tx), lastWrite(tx)
		stored, err := read(tx, target.Prefix)
		if err != nil {
			return err
		}
		if fitted, err = fit(stored, target); err != nil {
			return err
		}
		needed := tx.Size()
		if fitted.rewrites {
			needed *= 2 // The old records stay until the next compaction.
		}
		if needed > target.Quota {
			return fmt.Errorf("it needs %d bytes, more than the cluster's etcd may hold: use a cluster with a larger --etcd-quota-backend-size", needed)
		}
		return nil
	})
	if err != nil {
		return etcdfile.Restore{}, err
	}
	return etcdfile.Restore{Warnings: fitted.warnings, Write: func(dataDir, replaced string) error {
		bump := max(revisionOf(replaced), latest) + margin - last
		if err := restore(snapshot.RestoreConfig{SnapshotPath: path, OutputDataDir: dataDir, RevisionBump: uint64(bump)}); err != nil {
			return err
		}
		if err := forgetServer(dataDir); err != nil || !fitted.rewrites {
			return err
		}
		return rewrite(dataDir, fitted)
	}}, nil
}

// Empty is a database in which nothing has been written but the bump.
func (Editor) Empty() etcdfile.Restore {
	return etcdfile.Restore{Write: func(dataDir, replaced string) error {
		// There it goes with the replaced data, even if this process is killed.
		blank := filepath.Join(filepath.Dir(replaced), "blank.db")
		defer func() { _ = os.Remove(blank) }()
		database := backend.NewDefaultBackend(logger(), blank)
		tx := database.BatchTx()
		tx.LockOutsideApply()
		for _, bucket := range schema.AllBuckets {
			tx.UnsafeCreateBucket(bucket)
		}
		tx.Unlock()
		if err := database.Close(); err != nil {
			return err
		}
		return restore(snapshot.RestoreConfig{SnapshotPath: blank, SkipHashCheck: true, OutputDataDir: dataDir, RevisionBump: uint64(revisionOf(replaced) + margin)})
	}}
}

func restore(config snapshot.RestoreConfig) error {
	// A lone member never dials its own address, and takes its listeners from its flags.
	const name, peer = "kwok", "https://127.0.0.1:0"
	config.Name, config.PeerURLs, config.InitialCluster = name, []string{peer}, name+"="+peer
	config.MarkCompacted = true
	return snapshot.NewV3(logger()).Restore(config)
}

// logger shows only the errors with which etcd's code ends the process, such as a full disk.
func logger() *zap.Logger {
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), os.Stderr, zapcore.PanicLevel))
}

// forgetServer drops what the snapshot says of the etcd that made it. An older
// etcd would refuse its version, and an alarm would keep any from taking writes.
func forgetServer(dataDir string) error {
	return transact(datadir.ToBackendFileName(dataDir), true, func(tx *bolt.Tx) error {
		err := tx.Bucket(schema.Meta.Name()).Delete(schema.MetaStorageVersionName)
		for _, name := range [][]byte{schema.Cluster.Name(), schema.Alarm.Name()} {
			if tx.Bucket(name) != nil {
				err = errors.Join(err, tx.DeleteBucket(name))
			}
			_, createErr := tx.CreateBucket(name)
			err = errors.Join(err, createErr)
		}
		return err
	})
}

// rewrite stores every object anew. Besides fitting it, that gives it a new
// resource version: with another cluster's, it could pass for one that a client knows.
func rewrite(dataDir string, fitted *fitting) (err error) {
	database := backend.NewDefaultBackend(logger(), datadir.ToBackendFileName(dataDir))
	store := mvcc.NewStore(logger(), database, &lease.FakeLessor{}, mvcc.StoreConfig{})
	defer func() { err = errors.Join(err, store.Close(), database.Close()) }()
	before := mvcc.RangeOptions{Rev: store.Rev()}
	// One prefix may lie within the other, so all the old keys go before a new one comes.
	for _, name := range fitted.names {
		if value, edited := fitted.edits[name]; fitted.from != fitted.to || (edited && value == nil) {
			store.DeleteRange([]byte(fitted.from+name), nil)
		}
	}
	for _, name := range fitted.names {
		found, err := store.Range(context.Background(), []byte(fitted.from+name), nil, before)
		if err != nil {
			return err
		}
		for _, old := range found.KVs {
			value, edited := fitted.edits[name]
			if !edited {
				value = old.Value
			}
			if value != nil {
				store.Put([]byte(fitted.to+name), value, lease.LeaseID(old.Lease))
			}
		}
	}
	return nil
}
