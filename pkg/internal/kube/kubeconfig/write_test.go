package kubeconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestCreatedFileIsDeletedWithTheLastEntry(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "no such", "dir")
	files := []string{dir + "/config"}
	testutil.NoError(t, Check(files, entry("a")))
	testutil.NoError(t, Remove(t.Context(), files, entry("a")))
	wantNames(t, filepath.Dir(filepath.Dir(dir)))

	testutil.NoError(t, Add(t.Context(), files, entry("a")))
	equal(t, "mode", stat(t, files[0]).Mode(), 0o600)
	testutil.NoError(t, Add(t.Context(), files, entry("b")))
	testutil.NoError(t, Remove(t.Context(), files, entry("a")))
	wantNames(t, dir, "config")
	testutil.NoError(t, Remove(t.Context(), files, entry("b")))
	wantNames(t, dir)
}

func TestLinksStay(t *testing.T) {
	for name, existing := range map[string]bool{"link": true, "dangling link": false} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			link, target := dir+"/config", dir+"/dotfiles/kube"
			testutil.NoError(t, os.Symlink("dotfiles/kube", link))
			if existing {
				testutil.NoError(t, os.Mkdir(dir+"/dotfiles", 0o700))
				put(t, target, usersConfig)
			}
			testutil.NoError(t, Add(t.Context(), []string{link}, entry("a")))
			equal(t, "current context", seen(t, target).CurrentContext, "a")
			testutil.NoError(t, Remove(t.Context(), []string{link}, entry("a")))
			equal(t, "type", stat(t, link).Mode().Type(), os.ModeSymlink)
			_, err := os.Stat(target)
			equal(t, "target exists", err == nil, existing)
		})
	}
}

func TestModeAndOwnerStay(t *testing.T) {
	path, owner := usersFile(t), os.Getuid()
	testutil.NoError(t, os.Chmod(path, 0o664))
	if owner == 0 {
		owner = 12345
		testutil.NoError(t, os.Chown(path, owner, owner))
	}
	testutil.NoError(t, Add(t.Context(), []string{path}, entry("a")))
	equal(t, "mode", stat(t, path).Mode(), 0o664)
	equal(t, "owner", int(stat(t, path).Sys().(*syscall.Stat_t).Uid), owner)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, tc := range map[string]struct{ content, earlier string }{
		"empty":          {"", ""},
		"only a comment": {"# nothing yet\n\n", ""},
		"JSON":           {"{\n\t\"kind\": \"Config\",\n\t\"apiVersion\": \"v1\"\n}", ""},
		"CRLF and BOM":   {"\ufeff" + strings.ReplaceAll(usersConfig, "\n", "\r\n"), "work"},
		"UTF-16":         {"\xff\xfe" + strings.Join(strings.Split(usersConfig, ""), "\x00") + "\x00", "work"},
		"separators":     {"---\n" + usersConfig + "---\n", "work"},
	} {
		t.Run(name, func(t *testing.T) {
			files := []string{put(t, filepath.Join(t.TempDir(), "config"), tc.content)}
			testutil.NoError(t, Add(t.Context(), files, entry("a")))
			equal(t, "current context", seen(t, files...).CurrentContext, "a")
			testutil.NoError(t, Remove(t.Context(), files, entry("a")))
			equal(t, "current context", seen(t, files...).CurrentContext, tc.earlier)
			wantNames(t, filepath.Dir(files[0]), "config")
		})
	}
}

func TestRefusedFilesAreUntouched(t *testing.T) {
	for name, tc := range map[string]struct {
		content, want string
		mode          os.FileMode
		locked        bool
	}{
		"broken":        {content: "clusters: [", want: "is broken"},
		"repeated name": {content: usersConfig + "- name: work\n  user: {}\n", want: `duplicate name "work"`},
		"other kind":    {content: "apiVersion: v1\nkind: Pod\n", want: "is broken"},
		"other YAML":    {content: "replicas: 3\n", want: "not a kubeconfig"},
		"appended":      {content: usersConfig + usersConfig, want: "already defined"},
		"two documents": {content: usersConfig + "---\n" + usersConfig, want: "several YAML documents"},
		"read-only":     {content: usersConfig, mode: 0o400, want: "read-only"},
		"stale lock":    {content: usersConfig, locked: true, want: "config.lock; remove"},
	} {
		t.Run(name, func(t *testing.T) {
			path := put(t, filepath.Join(t.TempDir(), "config"), tc.content)
			if tc.mode != 0 {
				testutil.NoError(t, os.Chmod(path, tc.mode))
			}
			if tc.locked {
				testutil.NoError(t, os.Chtimes(put(t, path+".lock", ""), time.Time{}, time.Now().Add(-time.Hour)))
			}
			testutil.WantError(t, Check([]string{path}, entry("a")), path, tc.want, "--kubeconfig")
			err := Add(t.Context(), []string{path}, entry("ours"))
			testutil.WantError(t, err, path, tc.want)
			for _, secret := range []string{"sesame", fmt.Sprintf("%d", []byte("sesame"))} {
				equal(t, "token in error", strings.Contains(err.Error(), secret), false)
			}
			testutil.NoError(t, Remove(t.Context(), []string{path}, entry("ours")))
			equal(t, "file", read(t, path), tc.content)
		})
	}
}

func TestRefusedPaths(t *testing.T) {
	dir := t.TempDir()
	testutil.NoError(t, os.Symlink("loop", dir+"/loop"))
	testutil.NoError(t, syscall.Mkfifo(dir+"/fifo", 0o600))
	testutil.NoError(t, os.Truncate(put(t, dir+"/huge", ""), maxFileSize+1))
	for path, want := range map[string]string{
		dir:                  "not a regular file",
		dir + "/fifo":        "not a regular file",
		dir + "/loop":        "cannot be reached",
		dir + "/huge":        "limit of 64 MiB",
		dir + "/huge/config": "not a directory",
	} {
		testutil.WantError(t, Add(t.Context(), []string{path}, entry("a")), path, want)
	}
}

func TestReadOnlyDirectory(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root writes to any directory")
	}
	dir := t.TempDir()
	testutil.NoError(t, os.Chmod(dir, 0o500))
	testutil.WantError(t, Check([]string{dir + "/new/config"}, entry("a")), "directory", "make it writable")
}

func TestRemoveReportsABrokenFileThatHasTheEntry(t *testing.T) {
	files := []string{usersFile(t), usersFile(t)}
	testutil.NoError(t, Add(t.Context(), files[:1], entry("ours")))
	put(t, files[1], read(t, files[0])+"{")
	testutil.WantError(t, Remove(t.Context(), files, entry("ours")), files[1], "is broken")
	equal(t, "sound file", read(t, files[0]), usersConfig)
}
