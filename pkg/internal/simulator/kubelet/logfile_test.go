package kubelet

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
)

func writeLog(t *testing.T, content string) logFile {
	t.Helper()
	file := logFile{"logsFile", filepath.Join(t.TempDir(), "app.log")}
	if err := os.WriteFile(file.path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func showIn(out *strings.Builder) func(containerlog.Line) error {
	return func(line containerlog.Line) error {
		_, err := out.WriteString(line.Text)
		return err
	}
}

func criLine(text string) string { return "2030-01-01T00:00:00Z stdout F " + text + "\n" }

func TestLogFileContents(t *testing.T) {
	const (
		clean  = "2030-01-01T00:00:01Z stdout P one \n2030-01-01T00:00:02Z stdout F line\n"
		docker = `{"log":"one line\n","stream":"stdout","time":"2030-01-01T00:00:00Z"}`
		noLog  = "is not in CRI or Docker JSON format"
	)
	for name, test := range map[string]struct{ content, want, problem string }{
		"CRI":                {content: clean, want: "one line\n"},
		"CRLF":               {content: strings.ReplaceAll(clean, "\n", "\r\n"), want: "one line\n"},
		"Docker":             {content: docker + "\r\n", want: "one line\n"},
		"no last line break": {content: strings.TrimSpace(clean), want: "one line"},
		"trimmed empty line": {content: "2030-01-01T00:00:01Z stdout F\n" + clean, want: "\none line\n"},
		"later other JSON":   {content: docker + "\n{}\n" + docker, want: "one line\none line\n"},
		"no tag":             {content: "2030-01-01T00:00:01Z stdout secret words\n", problem: noLog},
		"later bad line":     {content: clean + "secret\n" + clean, want: "one line\none line\n"},
		"empty":              {},
		"plain text":         {content: "secret\n", problem: noLog},
		"other JSON":         {content: `{"log":"secret","stream":"secret"}`, problem: noLog},
		"BOM":                {content: "\ufeff" + clean, problem: "byte order mark"},
		"UTF-16":             {content: "\xff\xfe2\x00", problem: "byte order mark"},
		"UTF-16, big-endian": {content: "\xfe\xff\x002", problem: "byte order mark"},
		"endless line":       {content: strings.Repeat("x", maxFirstLine+1), problem: "more than 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			reader, err := writeLog(t, test.content).open(nil)
			if err == nil {
				defer reader.close()
				err = reader.drain(true, showIn(&out))
			}
			if out.String() != test.want || (err == nil) != (test.problem == "") {
				t.Fatalf("got %q, %v; want %q, %s", &out, err, test.want, test.problem)
			}
			if err != nil && (!strings.Contains(err.Error(), test.problem) || strings.Contains(err.Error(), "secret")) {
				t.Errorf("got %v; want %s, and nothing of the file", err, test.problem)
			}
		})
	}
}

func TestTailCountsShownLines(t *testing.T) {
	long := strings.Repeat("x", 2*firstTailWindow)
	file := writeLog(t, criLine("one")+criLine(long)+"junk\n"+criLine("three")+"\n")
	all := "one\n" + long + "\nthree\n"
	for count, want := range map[int64]string{0: "", 1: "three\n", 2: long + "\nthree\n", 3: all, 4: all, -1: all} {
		reader, err := file.open(&count)
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if err := reader.drain(true, showIn(&out)); err != nil || out.String() != want {
			t.Errorf("%d lines: got %.20q, %v; want %.20q", count, &out, err, want)
		}
		reader.close()
	}
}

func TestFollow(t *testing.T) {
	// A change is made each time that the reader has caught up.
	type change func(path string) error
	write := func(flag int, text string) change {
		return func(path string) error {
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
			if err == nil {
				_, err = file.WriteString(text)
				_ = file.Close()
			}
			return err
		}
	}
	add := func(text string) change { return write(os.O_APPEND, text) }
	rewrite := func(text string) change { return write(os.O_TRUNC, text) }
	for name, test := range map[string]struct {
		changes       []change
		want, problem string
	}{
		"junk first":      {changes: []change{add("\n" + criLine("new"))}, want: "new\n"},
		"half a line":     {changes: []change{add(criLine("new")[:31]), add("ew\n")}, want: "new\n"},
		"unfinished":      {changes: []change{add(strings.TrimSpace(criLine("new")))}, want: "new"},
		"truncated":       {changes: []change{rewrite(""), add(criLine("old"))}, want: "old\n"},
		"rewritten":       {changes: []change{rewrite(criLine("new")), rewrite(criLine("longer"))}, want: "new\nlonger\n"},
		"recreated":       {changes: []change{os.Remove, add(criLine("new")), add(criLine("more"))}, want: "new\nmore\n"},
		"no longer a log": {changes: []change{rewrite("secret\n")}, problem: "is not in CRI"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reader, err := writeLog(t, criLine("old")).open(new(int64))
			if err != nil {
				t.Fatal(err)
			}
			defer reader.close()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			s, left := &stream{ctx: ctx}, test.changes
			s.pod.Store(&corev1.Pod{})
			var out strings.Builder
			err = reader.follow(s, "app", showIn(&out), func() {
				if len(left) == 0 {
					cancel()
					return
				}
				if err := left[0](reader.path); err != nil {
					t.Fatal(err)
				}
				left = left[1:]
			})
			if out.String() != test.want || (err == nil) != (test.problem == "") || err != nil && !strings.Contains(err.Error(), test.problem) {
				t.Errorf("got %q, %v; want %q, %s", &out, err, test.want, test.problem)
			}
		})
	}
}

func TestLogFilePaths(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"":          "is not set",
		"app.log":   "is a relative path",
		"~/missing": dir + "/missing, the logsFile, does not exist",
		"~/pipe":    "is not a regular file",
		"~/":        "is not a regular file",
	} {
		if _, err := findLogFile("logsFile", path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", path, err, want)
		}
	}
}
