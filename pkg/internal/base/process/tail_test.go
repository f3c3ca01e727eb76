package process

import (
	"os"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestTail(t *testing.T) {
	for name, tc := range map[string]struct {
		content string
		lines   int
		want    string
	}{
		"last two":         {"a\nb\nc\n", 2, "b\nc"},
		"fewer than asked": {"a\nb", 5, "a\nb"},
		"none asked":       {"a\n", 0, ""},
		"empty":            {"", 3, ""},
		"cut line dropped": {strings.Repeat("x", 2*maxTail) + "\na\n", 3, "a"},
		"one endless line": {strings.Repeat("x", 2*maxTail), 3, strings.Repeat("x", maxTail)},
	} {
		t.Run(name, func(t *testing.T) {
			path := t.TempDir() + "/log"
			testutil.NoError(t, os.WriteFile(path, []byte(tc.content), 0o600))
			equal(t, "tail", Tail(path, tc.lines), tc.want)
		})
	}
	equal(t, "missing log", Tail(t.TempDir()+"/log", 3), "")
}

func TestRecorderFindsTheExitReason(t *testing.T) {
	flags := strings.Repeat("  --flag\n", 50)
	for name, test := range map[string]struct{ output, want string }{
		"plain":              {"a\nb\nc\n", "b\nc"},
		"before a usage":     {"bad flag\nUsage:\n" + flags, "bad flag"},
		"after a usage":      {"Usage:\n" + flags + "Error: bad flag\n", "Error: bad flag"},
		"before a dump":      {"panic: oops\n\ngoroutine 1 [running]:\n" + flags, "panic: oops"},
		"the word in a line": {"Usage: high\nb\n", "Usage: high\nb"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := (&recorder{last: []byte(test.output)}).tail(2); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
