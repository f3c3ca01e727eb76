package state

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup holds etcd's data and the stored configuration from before an upgrade.
// It exists, whole, from the upgrade's first change until its success.
func (d Dir) Backup() string { return d.Path("upgrade-backup") }

// scratch is where a backup is while it is being made or thrown away.
func (d Dir) scratch() string { return d.Path("upgrade-backup.tmp") }

// IsUpgrading reports whether an upgrade is under way or was killed.
func (d Dir) IsUpgrading() bool { return exists(d.Backup()) }

func (d Dir) backedUp() []string {
	return []string{filepath.Base(d.EtcdData()), filepath.Base(d.ConfigFile())}
}

// TakeBackup copies a stopped cluster.
func (d Dir) TakeBackup() error {
	err := errors.Join(os.RemoveAll(d.scratch()), os.Mkdir(d.scratch(), 0o700))
	for _, name := range d.backedUp() {
		if err == nil {
			err = copyTree(d.Path(name), filepath.Join(d.scratch(), name))
		}
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(d.scratch()))
	}
	return d.renameDurably(d.scratch(), d.Backup())
}

// RestoreBackup puts the backup back into a stopped cluster. If interrupted, it can be repeated.
func (d Dir) RestoreBackup() error {
	for _, name := range d.backedUp() {
		saved := filepath.Join(d.Backup(), name)
		info, err := os.Stat(saved)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && info.IsDir() {
			err = os.RemoveAll(d.Path(name))
		}
		if err == nil {
			err = os.Rename(saved, d.Path(name))
		}
		if err != nil {
			return err
		}
	}
	return d.DropBackup()
}

// DropBackup makes an upgrade final.
func (d Dir) DropBackup() error {
	if err := errors.Join(os.RemoveAll(d.scratch()), d.renameDurably(d.Backup(), d.scratch())); err != nil {
		return err
	}
	return os.RemoveAll(d.scratch())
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
