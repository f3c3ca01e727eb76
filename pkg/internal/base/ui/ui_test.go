package ui

import (
	"errors"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"
)

func TestTable(t *testing.T) {
	var out strings.Builder
	err := Table(&out, [][]string{{"NAME", "STATUS"}, {"a-long-name", "two\nlines\tand a tab"}, {"b", "\x1b[2J"}})
	if want := "NAME          STATUS\na-long-name   two lines and a tab\nb             \\x1b[2J\n"; err != nil || out.String() != want {
		t.Errorf("got %q and %v, want %q", &out, err, want)
	}
}

func TestEncode(t *testing.T) {
	for format, want := range map[string]string{"json": "{\n  \"a\": \"<b>\"\n}\n", "yaml": "a: <b>\n"} {
		var out strings.Builder
		if err := Encode(&out, format, map[string]string{"a": "<b>"}); err != nil || out.String() != want {
			t.Errorf("%s: got %q and %v, want %q", format, &out, err, want)
		}
	}
}

func TestAShellReadsACommandBack(t *testing.T) {
	words := []string{"a=b", "--flag=plain", "--flag=", "--flag=two words", "", "it's", "$HOME", "a;b", "*", "~", "#", "two\nlines", "a b=c", "é"}
	line := Command(words...)
	got, err := shell.Fields(line, func(string) string { return "expanded" })
	if err != nil || !slices.Equal(got, words) {
		t.Errorf("%s is read as %q and %v", line, got, err)
	}
	if strings.Contains(line, "\n") || !strings.Contains(line, " --flag=plain ") {
		t.Errorf("want one line with no needless quotes, got %s", line)
	}
}

func TestConsole(t *testing.T) {
	for name, test := range map[string]struct {
		level    slog.Level
		terminal bool
		err      error
		want     string
	}{
		"piped":    {want: `Work \.\.\.\nWarning: careful\nWork: done in \d+\.\ds\n`},
		"failed":   {err: errors.New("no"), want: `Work \.\.\.\nWarning: careful\nWork: failed after \d+\.\ds\n`},
		"debug":    {level: slog.LevelDebug, want: `Work \.\.\.\ndetail\nWarning: careful\nWork: done .*\n`},
		"quiet":    {level: slog.LevelWarn, terminal: true, want: `Warning: careful\n`},
		"terminal": {terminal: true, want: `(\r\x1b\[K. Work|(\r\x1b\[K)?Warning: careful\n){2,}(\r\x1b\[K)?✓ Work \(\d+\.\ds\)\nhint\n`},
	} {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			console := NewConsole(Streams{Out: &stdout, Err: &stderr}, func(string) string { return "" })
			console.Level = test.level
			if test.terminal {
				console.animate, console.hints = true, true
			}
			step := console.Step("Work")
			console.Debug("detail")
			console.Warn("careful")
			step.End(test.err)
			console.Hint("hint")
			if !regexp.MustCompile(`\A`+test.want+`\z`).MatchString(stderr.String()) || stdout.Len() > 0 {
				t.Errorf("got stdout %q and stderr %q, want only stderr %#q", &stdout, &stderr, test.want)
			}
		})
	}
}
