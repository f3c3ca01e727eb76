package workdir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kwokctl/kwokctl/pkg/internal/base/anymode"
)

// Change is an operation on a cluster that must be atomic.
type Change string

// The changes.
const (
	Upgrade Change = "upgrade"
	Restore Change = "restore"
	Reset   Change = "reset"
)

// Backup holds what a change replaces. It exists from before the change's first effect until its success.
type Backup struct {
	Change Change

	dir Dir
}

// Backup is where a change keeps the old state.
func (d Dir) Backup(change Change) Backup { return Backup{Change: change, dir: d} }

// PendingBackup returns the backup of a change that is in progress or was killed.
func (d Dir) PendingBackup() (Backup, bool) {
	for _, change := range []Change{Upgrade, Restore, Reset} {
		if backup := d.Backup(change); exists(backup.Path()) {
			return backup, true
		}
	}
	return Backup{}, false
}

// Path is the backup's directory.
func (b Backup) Path() string { return b.dir.Path(string(b.Change) + "-backup") }

// EtcdData is the old data.
func (b Backup) EtcdData() string { return b.of(b.dir.EtcdData()) }

func (b Backup) of(path string) string { return filepath.Join(b.Path(), filepath.Base(path)) }

// scratch is where a backup is while it is being made or thrown away.
func (b Backup) scratch() string { return b.Path() + ".tmp" }

// Copy backs up the data, the configuration and the history of a stopped cluster.
func (b Backup) Copy() error {
	err := errors.Join(anymode.RemoveAll(b.scratch()), os.Mkdir(b.scratch(), 0o700))
	paths := []string{b.dir.EtcdData(), b.dir.ConfigFile()}
	if exists(b.dir.History()) {
		paths = append(paths, b.dir.History())
	}
	for _, path := range paths {
		if err == nil {
			err = copyTree(path, filepath.Join(b.scratch(), filepath.Base(path)))
		}
	}
	if err != nil {
		return errors.Join(err, anymode.RemoveAll(b.scratch()))
	}
	return b.dir.renameDurably(b.scratch(), b.Path())
}

// Move moves a stopped cluster's etcd data into the backup, with the records and caches that depend on it.
func (b Backup) Move() error {
	if err := os.Mkdir(b.Path(), 0o700); err != nil {
		return err
	}
	for _, path := range b.dataAndRecords() {
		if err := b.dir.renameDurably(path, b.of(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (b Backup) dataAndRecords() []string {
	d := b.dir
	paths := []string{d.EtcdData(), d.Decisions(), d.History(), d.SkippedWebhooks(), d.KubectlCache(), d.Pods()}
	if b.Change == Reset {
		// A snapshot has no data of claims, so a restore leaves that to the volumes that still exist.
		paths = append(paths, d.Volumes())
	}
	return paths
}

// PutBack undoes the change in a stopped cluster. If interrupted, it can be repeated.
func (b Backup) PutBack() error {
	for _, path := range append(b.dataAndRecords(), b.dir.ConfigFile()) {
		info, err := os.Stat(b.of(path))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && info.IsDir() {
			err = anymode.RemoveAll(path)
		}
		if err == nil {
			err = os.Rename(b.of(path), path)
		}
		if err != nil {
			return err
		}
	}
	return b.Drop()
}

// Drop deletes the backup, which commits the change.
func (b Backup) Drop() error {
	if err := errors.Join(anymode.RemoveAll(b.scratch()), b.dir.renameDurably(b.Path(), b.scratch())); err != nil {
		return err
	}
	return anymode.RemoveAll(b.scratch())
}

func (d Dir) renameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	directory, err := os.Open(string(d))
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

// copyTree differs from os.CopyFS in that the copy is on disk when it returns.
func copyTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := to + path[len(from):]
		if entry.IsDir() {
			return os.Mkdir(target, 0o700)
		}
		source, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = source.Close() }()
		copied, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(copied, source)
		return errors.Join(err, copied.Sync(), copied.Close())
	})
}
