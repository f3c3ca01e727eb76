package kubeconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestReadTakesAPipe(t *testing.T) {
	pipe, feed, err := os.Pipe()
	testutil.NoError(t, err)
	defer func() { _ = pipe.Close() }()
	_, _ = feed.WriteString("current-context: piped\n")
	_ = feed.Close()
	if got, err := Read([]string{fmt.Sprint("/dev/fd/", pipe.Fd())}); err != nil || got.CurrentContext != "piped" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestReadRefuses(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, paths := range map[string][]string{
		"larger than the limit of 64 MiB": {"/dev/zero"},
		"/dev/zero is not a regular file": {os.DevNull, missing, "/dev/zero"},
		"no such file":                    {missing},
	} {
		if _, err := Read(paths); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", paths, err, want)
		}
	}
}
