package process

import (
	"os"
	"strings"
	"testing"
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
			must(t, os.WriteFile(path, []byte(tc.content), 0o600))
			equal(t, "tail", Tail(path, tc.lines), tc.want)
		})
	}
	equal(t, "missing log", Tail(t.TempDir()+"/log", 3), "")
}
