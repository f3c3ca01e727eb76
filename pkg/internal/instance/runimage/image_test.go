package runimage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestArgs(t *testing.T) {
	both := Image{entrypoint: []string{"entry", "-e"}, cmd: []string{"cmd"}}
	program := Image{entrypoint: []string{"/program"}, isProgram: true}
	for name, test := range map[string]struct {
		image               Image
		command, args, want string
	}{
		"neither":                  {both, "", "", "entry -e cmd"},
		"args replace cmd":         {both, "", "a", "entry -e a"},
		"a command replaces both":  {both, "c -x", "", "c -x"},
		"a command and args":       {both, "c", "a", "c a"},
		"a cleared entry point":    {Image{entrypoint: []string{""}, cmd: []string{"cmd"}}, "", "", "cmd"},
		"args in a directory":      {Image{}, "", "sh -c", "sh -c"},
		"a program":                {program, "", "a", "/program a"},
		"a program with a command": {program, "/manager serve", "a", "/program serve a"},
	} {
		if got, err := test.image.Args(strings.Fields(test.command), strings.Fields(test.args)); err != nil || strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, test.want)
		}
	}
	_, err := Image{}.Args(nil, nil)
	testutil.WantError(t, err, "give the container a command")
}

func TestUser(t *testing.T) {
	root := t.TempDir()
	writeFile(t, filepath.Join(root, "etc", "accounts"), "broken\nroot:x:0:0::/root:/bin/sh\nweb:x:101:102::/var/www:/bin/sh\n")
	writeFile(t, filepath.Join(root, "etc", "group"), "staff:x:50:\n")
	// On the host, this link leads nowhere.
	testutil.NoError(t, os.Symlink("/etc/accounts", filepath.Join(root, "etc", "passwd")))
	type ids struct {
		uid, gid uint32
		home     string
	}
	for user, want := range map[string]ids{
		"": {0, 0, "/root"}, "web": {101, 102, "/var/www"}, "101": {101, 102, "/var/www"}, "web:staff": {101, 50, "/var/www"},
		"65532": {65532, 0, "/"}, "65532:65533": {65532, 65533, "/"},
	} {
		image := Image{Root: root, user: user}
		uid, gid, home, err := image.User()
		if got := (ids{uid, gid, home}); err != nil || got != want || image.HasUser() != (user != "") {
			t.Errorf("USER %s gives %v and %v, want %v", user, got, err, want)
		}
	}
	for user, table := range map[string]string{"nobody": "/etc/passwd", "web:nogroup": "/etc/group"} {
		_, _, _, err := Image{Root: root, user: user}.User()
		testutil.WantError(t, err, table+" lacks")
	}
}

func TestMatches(t *testing.T) {
	resolver := NewResolver(Rules([]string{"*/kueue:*=/bin/manager", "nginx"}), Options{})
	for image, want := range map[string]bool{"registry.test/kueue/kueue:v1": true, "kueue:v1": false, "nginx": true, "nginx:1": false} {
		if resolver.Matches(image) != want {
			t.Errorf("%s: want %t", image, want)
		}
	}
}

// writeFile replaces a file with an executable one, as a build does.
func writeFile(t *testing.T, path, content string) {
	t.Helper()
	testutil.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testutil.NoError(t, os.WriteFile(path+".new", []byte(content), 0o755))
	testutil.NoError(t, os.Rename(path+".new", path))
}
