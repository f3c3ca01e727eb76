package etcddata

import (
	"errors"
	"strings"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
)

// batchSize is how many bytes of records one transaction takes, as bbolt holds them until it ends.
const batchSize = 2 << 20

// fill copies a snapshot's live keys and its leases into an empty data directory.
// Its history stays behind, as does what it says of the etcd that made it: an
// older etcd would refuse its version, and an alarm or a password would lock the API server out.
func fill(dataDir string, stored *contents, adapted *adaptation) (err error) {
	db, err := open(datadir.ToBackendFileName(dataDir), bolt.Options{NoSync: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	pending := stored.keys
	for len(pending) > 0 && err == nil {
		err = db.Update(func(tx *bolt.Tx) (err error) {
			pending, err = putBatch(tx, pending, stored, adapted)
			return err
		})
	}
	if err != nil {
		return err
	}
	return errors.Join(db.Update(func(tx *bolt.Tx) error { return copyLeases(tx, stored.source) }), db.Sync())
}

// putBatch returns the keys that are left for the next.
func putBatch(tx *bolt.Tx, pending []string, stored *contents, adapted *adaptation) ([]string, error) {
	bucket, latest := tx.Bucket(schema.Key.Name()), revision(tx)
	bucket.FillPercent = 1 // Nothing is ever put between these.
	for size := 0; size < batchSize && len(pending) > 0; pending = pending[1:] {
		at := stored.live[pending[0]]
		pair, err := stored.source.record(at)
		if err != nil {
			return nil, err
		}
		if adapted.rewrites {
			if !adapted.apply(pair, stored) {
				continue
			}
			// With another cluster's resource version, an object could pass for one that a client knows.
			latest++
			at, pair.CreateRevision, pair.ModRevision, pair.Version = mvcc.Revision{Main: latest}, latest, latest, 1
		}
		record, err := proto.Marshal(pair)
		if err != nil {
			return nil, err
		}
		if err := bucket.Put(mvcc.RevToBytes(at, mvcc.NewRevBytes()), record); err != nil {
			return nil, err
		}
		size += len(record)
	}
	return pending, nil
}

// apply changes a record to suit the cluster, and reports whether it is kept.
func (f *adaptation) apply(pair *mvccpb.KeyValue, stored *contents) bool {
	name, isObject := strings.CutPrefix(string(pair.Key), f.from)
	if !isObject {
		// Another program's key stays, unless an object moves to it.
		name, isWithin := strings.CutPrefix(string(pair.Key), f.to)
		_, isTaken := stored.live[f.from+name]
		return !isWithin || !isTaken
	}
	pair.Key = []byte(f.to + name)
	if value, edited := f.edits[name]; edited {
		pair.Value = value
		return value != nil
	}
	return true
}

// copyLeases lets events expire.
func copyLeases(to *bolt.Tx, snapshot *source) error {
	from, err := snapshot.view()
	if err != nil {
		return err
	}
	leases := from.Bucket(schema.Lease.Name())
	if leases == nil {
		return nil
	}
	return leases.ForEach(to.Bucket(schema.Lease.Name()).Put)
}
