package readiness

import (
	"strings"
	"testing"
)

func TestLastLines(t *testing.T) {
	frames := func(count int) string {
		return "\n\ngoroutine 1 [running]:\n" + strings.Repeat("main.work()\n\t/src/main.go:7 +0x1d\n", count)
	}
	for name, test := range map[string]struct {
		log, first, last string
		count            int
	}{
		"plain":                 {strings.Repeat("old\n", 20) + strings.Repeat("new\n", 10), "new", "new", 10},
		"a short panic":         {"starting\npanic: no key" + frames(1), "starting", "/src/main.go:7 +0x1d", 5},
		"a long panic":          {"starting\npanic: no key" + frames(20), "panic: no key", "... and 33 more lines", 10},
		"a panic in a panic":    {"panic: first [recovered]\n\tpanic: second" + frames(20), "panic: first [recovered]", "... and 34 more lines", 10},
		"a fatal error":         {"fatal error: concurrent map writes" + frames(900) + "exit status 2\n", "fatal error: concurrent map writes", "... and 1794 more lines", 10},
		"a panic long survived": {"panic: in a child" + frames(20) + strings.Repeat("later\n", 10), "later", "later", 10},
	} {
		if got := lastLines(test.log); len(got) != test.count || got[0] != test.first || got[len(got)-1] != test.last {
			t.Errorf("%s: got %q, want %d lines from %q to %q", name, got, test.count, test.first, test.last)
		}
	}
}
