package workdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

func TestFindWorkDir(t *testing.T) {
	here, err := os.Getwd()
	testutil.NoError(t, err)
	for name, test := range map[string]struct{ variable, home, want string }{
		"variable": {"/w", "/h", "/w"},
		"relative": {"w", "/h", filepath.Join(here, "w")},
		"tilde":    {"~/w", "/h", "/h/w"},
		"home":     {"", "/h", "/h/.kwok"},
		"no home":  {"", "", filepath.Join(os.TempDir(), "kwok")},
	} {
		t.Run(name, func(t *testing.T) {
			env := map[string]string{"KWOK_WORKDIR": test.variable, "HOME": test.home}
			if got, err := FindWorkDir(func(name string) string { return env[name] }); err != nil || string(got) != test.want {
				t.Errorf("got %s and %v, want %s", got, err, test.want)
			}
		})
	}
}

func TestAnotherUsersTemporaryDirectoryIsRefused(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	theirs := filepath.Join(os.TempDir(), "kwok")
	testutil.NoError(t, os.Mkdir(theirs, 0o777))
	if err := os.Chown(theirs, os.Getuid()+1, -1); err != nil {
		t.Skipf("only root can make one: %v", err)
	}
	if _, err := FindWorkDir(func(string) string { return "" }); err == nil || !strings.Contains(err.Error(), "belongs to another user") {
		t.Errorf("got %v", err)
	}
}

func TestClusterNames(t *testing.T) {
	for _, name := range []string{"a", "0", "CI_run-1.37", strings.Repeat("a", 63)} {
		if dir, err := WorkDir("/w").Cluster(name); err != nil || string(dir) != "/w/clusters/"+name || dir.Context() != "kwok-"+name {
			t.Errorf("%q gives %s and %v", name, dir, err)
		}
	}
	for _, name := range []string{"", ".", "..", "../a", "a/b", "/a", "-a", "a b", "a\n", "é", strings.Repeat("a", 64)} {
		if dir, err := WorkDir("/w").Cluster(name); err == nil {
			t.Errorf("%q is accepted, as %s", name, dir)
		}
	}
}

func TestOnlyCompleteClustersAreListed(t *testing.T) {
	work := WorkDir(t.TempDir())
	for _, file := range []string{"b/kwok.yaml", "a/kwok.yaml", "begun/kwok.yaml", "begun/unfinished", "other/notes", "file"} {
		path := filepath.Join(work.ClustersDir(), file)
		testutil.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testutil.NoError(t, WriteFile(path, nil))
	}
	dirs, err := work.Clusters()
	testutil.NoError(t, err)
	if want := []Dir{Dir(work.ClustersDir() + "/a"), Dir(work.ClustersDir() + "/b")}; !slices.Equal(dirs, want) {
		t.Errorf("got %v, want %v", dirs, want)
	}
}

func TestSaveThenLoad(t *testing.T) {
	dir := Dir(t.TempDir())
	saved := &v1alpha1.KwokctlConfiguration{}
	saved.Kind, saved.Status.Version, saved.Status.FormatVersion = v1alpha1.KwokctlConfigurationKind, "v1.0.0", FormatVersion
	// False and 0 are not the defaults, so they must survive.
	saved.Options = v1alpha1.KwokctlOptions{KubeAuthorization: new(false), KubeAdmission: new(false), NodeLeaseDurationSeconds: new(uint32(0))}
	testutil.NoError(t, dir.Save(saved))
	loaded, err := dir.Load()
	testutil.NoError(t, err)
	if diff := cmp.Diff(saved, loaded); diff != "" {
		t.Errorf("(-saved +loaded):\n%s", diff)
	}
}

func TestLoadRefuses(t *testing.T) {
	const kind = "kind: KwokctlConfiguration\n"
	for name, test := range map[string]struct {
		content, want string
		is            error
	}{
		"empty":      {"", "is damaged", nil},
		"broken":     {"kind: [", "is damaged", nil},
		"a user's":   {kind, "is damaged", nil},
		"no options": {kind + "status: {formatVersion: 1}", "options are missing", nil},
		"no version": {kind + "options: {kubeAuthorization: true, kubeAdmission: true, nodeLeaseDurationSeconds: 1}\nstatus: {formatVersion: 1, programs: [{name: etcd, source: disk}]}", "etcd has no version", nil},
		"kwok's":     {kind + "status: {version: v0.8.0}", "made by kubernetes-sigs/kwok v0.8.0", ErrForeign},
		"newer":      {kind + "options: [unlike, ours]\nstatus: {version: v9.0.0, formatVersion: 99}", "use kwokctl v9.0.0 or later", ErrNewer},
	} {
		t.Run(name, func(t *testing.T) {
			dir := Dir(t.TempDir())
			testutil.NoError(t, WriteFile(dir.ConfigFile(), []byte(test.content)))
			_, err := dir.Load()
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
			for _, mark := range []error{ErrForeign, ErrNewer} {
				if want := errors.Is(test.is, mark); errors.Is(err, mark) != want {
					t.Errorf("marked with %q: want %t", mark, want)
				}
			}
		})
	}
}

func TestLock(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "clusters", "a"))
	if _, err := dir.TryLock(); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("without a directory: %v", err)
	}
	unlock, err := dir.CreateAndLock(t.Context(), func() { t.Error("waited for a free lock") })
	testutil.NoError(t, err)
	if _, err := dir.TryLock(); !errors.Is(err, ErrLocked) {
		t.Fatalf("while it is held: %v", err)
	}

	ctx, giveUp := context.WithCancel(t.Context())
	if _, err := dir.Lock(ctx, giveUp); !errors.Is(err, ErrLocked) || !errors.Is(err, context.Canceled) {
		t.Fatalf("after giving up: %v", err)
	}

	// A create that waits for a delete gets a new directory, and the lock on that.
	unlock, err = dir.CreateAndLock(t.Context(), func() {
		testutil.NoError(t, dir.Remove())
		unlock()
	})
	testutil.NoError(t, err)
	defer unlock()
	if _, err := dir.TryLock(); !errors.Is(err, ErrLocked) {
		t.Fatalf("after the directory was replaced: %v", err)
	}
}

func TestHoldsFiles(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "smoke"))
	link := dir + "-link"
	if dir.HoldsFiles() {
		t.Error("a missing directory holds files")
	}
	testutil.NoError(t, os.MkdirAll(dir.Path("logs", "old"), 0o755))
	testutil.NoError(t, os.Symlink(string(dir), string(link)))
	if dir.HoldsFiles() || link.HoldsFiles() {
		t.Error("directories count as files")
	}
	testutil.NoError(t, os.WriteFile(dir.Path("logs", "old", "precious"), nil, 0o600))
	if !dir.HoldsFiles() || !link.HoldsFiles() {
		t.Error("a file in a subdirectory is missed")
	}
}

func TestRequireOwn(t *testing.T) {
	dir := Dir(t.TempDir())
	testutil.NoError(t, dir.RequireOwn())
	testutil.NoError(t, os.WriteFile(dir.ConfigFile(), nil, 0o600))
	testutil.NoError(t, dir.RequireOwn())
	if err := os.Chown(dir.ConfigFile(), os.Geteuid()+1, -1); err != nil {
		t.Skip("only root can give a file to another user")
	}
	if err := dir.RequireOwn(); err == nil || !strings.Contains(err.Error(), "belongs to another user") {
		t.Errorf("got %v", err)
	}
	if entries, _ := os.ReadDir(string(dir)); len(entries) != 1 {
		t.Errorf("the check left %v", entries)
	}
}
