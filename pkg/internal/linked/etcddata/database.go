package etcddata

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
)

const (
	// margin covers the writes that a killed etcd had in its log, but not yet in its database.
	margin = 1_000_000
	// unknownRevision is assumed for a database that cannot be read, so that a restore can still replace it.
	unknownRevision = 1_000_000_000
)

// guarded turns the panic or segmentation fault with which bbolt reports a damaged file into an error.
func guarded(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the database is damaged: %v", cause)
		}
	}()
	return do()
}

func open(path string, options bolt.Options) (*bolt.DB, error) {
	// bbolt would create it.
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	options.Timeout, options.NoFreelistSync = 5*time.Second, true
	return bolt.Open(path, 0o600, &options)
}

func requireEtcd(tx *bolt.Tx) error {
	if tx.Bucket(schema.Key.Name()) == nil || tx.Bucket(schema.Meta.Name()) == nil {
		return errors.New("the database is not etcd's")
	}
	return nil
}

// transact runs one transaction on an etcd database.
func transact(path string, writes bool, do func(*bolt.Tx) error) error {
	return guarded(func() (err error) {
		db, err := open(path, bolt.Options{ReadOnly: !writes})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, db.Close()) }()
		run := db.View
		if writes {
			run = db.Update
		}
		return run(func(tx *bolt.Tx) error {
			if err := requireEtcd(tx); err != nil {
				return err
			}
			return do(tx)
		})
	})
}

// revision is later than the last write where that was a deletion, and has been compacted away.
func revision(tx *bolt.Tx) int64 {
	lastWrite, _ := tx.Bucket(schema.Key.Name()).Cursor().Last()
	return max(mainRevision(lastWrite), mainRevision(tx.Bucket(schema.Meta.Name()).Get(schema.ScheduledCompactKeyName)))
}

func mainRevision(encoded []byte) int64 {
	if encoded == nil {
		return 0
	}
	return mvcc.BytesToRev(encoded).Main
}

// revisionOf is that of a data directory, and 0 if there is none.
func revisionOf(dataDir string) int64 {
	var found int64
	err := transact(datadir.ToBackendFileName(dataDir), false, func(tx *bolt.Tx) error {
		found = revision(tx)
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unknownRevision
	}
	return found
}

// Advance makes the two entries of etcdutl's bump, but in place. That keeps the
// log, and needs no room for a copy on a disk that may be full.
func (Editor) Advance(dataDir, replaced string) error {
	floor := revisionOf(replaced)
	return transact(datadir.ToBackendFileName(dataDir), true, func(tx *bolt.Tx) error {
		next := mvcc.RevToBytes(mvcc.Revision{Main: max(floor, revision(tx)) + margin}, mvcc.NewRevBytes())
		return errors.Join(
			tx.Bucket(schema.Key.Name()).Put(next, []byte{}),
			tx.Bucket(schema.Meta.Name()).Put(schema.ScheduledCompactKeyName, next),
		)
	})
}
