package workdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

type files = map[string]string

func (d Dir) write(t *testing.T, contents files) {
	t.Helper()
	for name, content := range contents {
		testutil.NoError(t, os.MkdirAll(filepath.Dir(d.Path(name)), 0o700))
		testutil.NoError(t, os.WriteFile(d.Path(name), []byte(content), 0o600))
	}
}

func (d Dir) mustHold(t *testing.T, want files) {
	t.Helper()
	got := files{}
	testutil.NoError(t, fs.WalkDir(os.DirFS(string(d)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(d.Path(name))
		got[name] = string(content)
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if _, pending := d.PendingBackup(); pending {
		t.Error("it still has a backup")
	}
}

// upgraded is a cluster that has changed since its backup. An earlier backup was killed halfway.
func upgraded(t *testing.T) Dir {
	t.Helper()
	dir := Dir(t.TempDir())
	dir.write(t, files{"kwok.yaml": "old", "etcd/member/db": "old", "logs/a": "old", "upgrade-backup.tmp/etcd/stale": ""})
	testutil.NoError(t, dir.Backup(Upgrade).Copy())
	if backup, _ := dir.PendingBackup(); backup.Change != Upgrade {
		t.Fatal("a backup does not mark an upgrade")
	}
	dir.write(t, files{"kwok.yaml": "new", "etcd/member/db": "new", "etcd/member/wal": "new", "logs/a": "new"})
	return dir
}

func TestRestoreBackup(t *testing.T) {
	// Each case is how far an earlier restore had come when it was killed.
	for name, steps := range map[string]int{"not begun": 0, "data removed": 1, "data back": 2, "all back": 3} {
		t.Run(name, func(t *testing.T) {
			dir := upgraded(t)
			for _, step := range []func() error{
				func() error { return os.RemoveAll(dir.EtcdData()) },
				func() error { return os.Rename(dir.Path("upgrade-backup", "etcd"), dir.EtcdData()) },
				func() error { return os.Rename(dir.Path("upgrade-backup", "kwok.yaml"), dir.ConfigFile()) },
			}[:steps] {
				testutil.NoError(t, step())
			}
			testutil.NoError(t, dir.Backup(Upgrade).PutBack())
			dir.mustHold(t, files{"kwok.yaml": "old", "etcd/member/db": "old", "logs/a": "new"})
		})
	}
}

func TestDropBackup(t *testing.T) {
	dir := upgraded(t)
	testutil.NoError(t, dir.Backup(Upgrade).Drop())
	dir.mustHold(t, files{"kwok.yaml": "new", "etcd/member/db": "new", "etcd/member/wal": "new", "logs/a": "new"})
}

func TestFailedBackupLeavesNothing(t *testing.T) {
	dir := Dir(t.TempDir())
	dir.write(t, files{"etcd/db": "old"})
	if err := dir.Backup(Upgrade).Copy(); err == nil {
		t.Error("a cluster without its configuration was backed up")
	}
	dir.mustHold(t, files{"etcd/db": "old"})
}

func TestPutBackRestoresMovedData(t *testing.T) {
	old := files{"kwok.yaml": "old", "etcd/member/db": "old", "decisions/1": "old"}
	for name, written := range map[string]files{"nothing new": nil, "new data": {"etcd/member/wal": "new", "decisions/2": "new"}} {
		t.Run(name, func(t *testing.T) {
			dir := Dir(t.TempDir())
			dir.write(t, old)
			testutil.NoError(t, dir.Backup(Reset).Move())
			if exists(dir.EtcdData()) || exists(dir.Decisions()) {
				t.Error("the old data is still in place")
			}
			dir.write(t, written)
			backup, _ := dir.PendingBackup()
			testutil.NoError(t, backup.PutBack())
			dir.mustHold(t, old)
		})
	}
}

func TestOnlyAResetRemovesTheDataOfClaims(t *testing.T) {
	old := files{"etcd/db": "old", "pods/uid/log": "old", "volumes/uid/data": "old"}
	for change, want := range map[Change]files{Reset: {}, Restore: {"volumes/uid/data": "old"}} {
		dir := Dir(t.TempDir())
		dir.write(t, old)
		backup := dir.Backup(change)
		testutil.NoError(t, errors.Join(backup.Move(), backup.PutBack()))
		dir.mustHold(t, old)
		testutil.NoError(t, errors.Join(backup.Move(), backup.Drop()))
		dir.mustHold(t, want)
	}
}
