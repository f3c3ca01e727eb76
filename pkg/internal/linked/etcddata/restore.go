// Package etcddata turns a snapshot into the data of a cluster's etcd. The
// snapshot may come from another cluster.
package etcddata

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
)

// Editor is the etcdfile.Editor of the linked etcd.
type Editor struct{}

// Prepare checks a snapshot whole, and works out what must change for it to suit the cluster.
func (Editor) Prepare(path string, target etcdfile.Target) (etcdfile.Restore, error) {
	checked, err := os.Stat(path)
	if err != nil {
		return etcdfile.Restore{}, err
	}
	if err := etcdfile.Verify(path); err != nil {
		return etcdfile.Restore{}, fmt.Errorf("%w: copy or save it again", err)
	}
	var (
		file    = &source{path: path, checked: checked}
		stored  *contents
		adapted *adaptation
		latest  int64
		written time.Time
	)
	err = guarded(func() error {
		tx, err := file.view()
		if err != nil {
			return err
		}
		if latest = revision(tx); tx.Size() > target.Quota {
			return fmt.Errorf("it needs %d bytes, more than the cluster's etcd may hold: use a cluster with a larger --etcd-quota-backend-size", tx.Size())
		}
		if stored, err = read(file, target.Prefix); err != nil {
			return err
		}
		written = latestWrite(stored)
		adapted, err = adapt(stored, target)
		return cmp.Or(stored.err, err)
	})
	if err := errors.Join(err, file.close()); err != nil {
		return etcdfile.Restore{}, err
	}
	return etcdfile.Restore{Warnings: adapted.warnings, Latest: written, Write: func(dataDir, replaced string) error {
		if err := writeEmpty(dataDir, replaced, latest); err != nil {
			return err
		}
		return errors.Join(guarded(func() error { return fill(dataDir, stored, adapted) }), file.close())
	}}, nil
}

// Empty is a database in which nothing has been written but the bump.
func (Editor) Empty() etcdfile.Restore {
	return etcdfile.Restore{Write: func(dataDir, replaced string) error { return writeEmpty(dataDir, replaced, 0) }}
}

// writeEmpty makes a data directory with no key, whose revision is past floor and that of replaced.
// etcdutl gets a blank database and never the snapshot, all of which it would take into memory.
func writeEmpty(dataDir, replaced string, floor int64) error {
	// A lone member never dials its own address, and takes its listeners from its flags.
	member := membership.NewMember("kwok", []url.URL{{Scheme: "https", Host: "127.0.0.1:0"}}, "", nil)
	// There it goes with the replaced data, even if this process is killed.
	blank := filepath.Join(filepath.Dir(replaced), "blank.db")
	defer func() { _ = os.Remove(blank) }()
	database := backend.NewDefaultBackend(logger(), blank, backend.WithMmapSize(0))
	tx := database.BatchTx()
	tx.LockOutsideApply()
	for _, bucket := range schema.AllBuckets {
		tx.UnsafeCreateBucket(bucket)
	}
	// Every database of a running etcd has this, and etcdutl does not write it.
	schema.MustUnsafeSaveConfStateToBackend(logger(), tx, &raftpb.ConfState{Voters: []uint64{uint64(member.ID)}})
	tx.Unlock()
	if err := database.Close(); err != nil {
		return err
	}
	return snapshot.NewV3(logger()).Restore(snapshot.RestoreConfig{
		SnapshotPath: blank, SkipHashCheck: true, OutputDataDir: dataDir,
		Name: member.Name, PeerURLs: member.PeerURLs, InitialCluster: member.Name + "=" + member.PeerURLs[0],
		RevisionBump: uint64(max(revisionOf(replaced), floor) + margin), MarkCompacted: true,
	})
}

// logger shows only the errors with which etcd's code ends the process, such as a full disk.
func logger() *zap.Logger {
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), os.Stderr, zapcore.PanicLevel))
}
