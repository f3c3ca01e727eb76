package kubelet

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"k8s.io/cri-client/pkg/logs"
)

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
		"unwanted stream":    {content: clean + "2030-01-01T00:00:03Z stderr F other\n", want: "one line\n"},
		"later bad line":     {content: clean + "secret\n" + clean, want: "one line\none line\n"},
		"empty":              {},
		"plain text":         {content: "secret\n", problem: noLog},
		"other JSON":         {content: `{"log":"secret","stream":"secret"}`, problem: noLog},
		"BOM":                {content: "\ufeff" + clean, problem: "byte order mark"},
		"UTF-16":             {content: "\xff\xfe2\x00", problem: "byte order mark"},
		"UTF-16, big-endian": {content: "\xfe\xff\x002", problem: "byte order mark"},
		"endless line":       {content: strings.Repeat("x", longestFirstLine+1), problem: "more than 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "app.log")
			if err := os.WriteFile(path, []byte(test.content), 0o600); err != nil {
				t.Fatal(err)
			}
			var out strings.Builder
			file, err := findLogFile("logsFile", path)
			if err == nil {
				err = file.read(&stream{ctx: t.Context()}, "app", &logs.LogOptions{}, &out, nil, nil)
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
