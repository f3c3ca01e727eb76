package console

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
)

func openLog(t *testing.T, maxSize int64) *logWriter {
	t.Helper()
	log, err := newLogWriter(filepath.Join(t.TempDir(), "app", "0.log"), maxSize, time.Now)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := containerlog.Text(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestLogKeepsEveryByte(t *testing.T) {
	part := strings.Repeat("x", containerlog.MaxPart)
	for name, writes := range map[string][]string{
		"lines":                        {"one\n\n two \n"},
		"a line in pieces":             {"o", "n", "e\ntw", "o\n"},
		"no last line break":           {"one\ntwo"},
		"a line that fills a part":     {part, "\n"},
		"a long line":                  {part + part + "rest\nnext\n"},
		"a part that ends in a return": {part[1:] + "\rmore\r"},
		"binary":                       {"\x00\xff{\"log\":1}\n"},
	} {
		log := openLog(t, maxFileSize)
		for _, text := range writes {
			log.write(containerlog.Stdout, []byte(text))
		}
		log.close()
		if got, want := textOf(t, log.path), strings.Join(writes, ""); got != want {
			t.Errorf("%s: got %d bytes, %.30q; want %d, %.30q", name, len(got), got, len(want), want)
		}
	}
}

func TestStreamsDoNotMixWithinALine(t *testing.T) {
	log := openLog(t, maxFileSize)
	log.write(containerlog.Stdout, []byte("out "))
	log.write(containerlog.Stderr, []byte("error\n"))
	log.write(containerlog.Stdout, []byte("ends\n"))
	log.close()
	if got := textOf(t, log.path); got != "error\nout ends\n" {
		t.Errorf("got %q", got)
	}
}

func TestRotationBoundsTheDisk(t *testing.T) {
	const maxSize = 200 << 10
	var numbered strings.Builder
	for number := range 50_000 {
		fmt.Fprintln(&numbered, number)
	}
	for name, written := range map[string]string{"short lines": numbered.String(), "one endless line": strings.Repeat("0123456789", maxSize)} {
		log := openLog(t, maxSize)
		log.write(containerlog.Stdout, []byte(written))
		log.close()
		files, _ := filepath.Glob(log.path + "*")
		if len(files) != maxFiles {
			t.Errorf("%s: got the files %v", name, files)
		}
		for _, file := range files {
			if info, err := os.Stat(file); err != nil || info.Size() > maxSize*1.2 {
				t.Errorf("%s: %s is too large, or %v", name, file, err)
			}
		}
		if kept := textOf(t, log.path); len(kept) < maxSize/4 || !strings.HasSuffix(written, kept) {
			t.Errorf("%s: the %d bytes kept are not the end of what was written", name, len(kept))
		}
		containerlog.Remove(log.path)
		if left, _ := filepath.Glob(log.path + "*"); len(left) > 0 {
			t.Errorf("%s: Remove left %v", name, left)
		}
	}
}

func TestTail(t *testing.T) {
	// Each line gets a file.
	log := openLog(t, 1)
	log.write(containerlog.Stdout, []byte("one\ntwo\nthree\nend"))
	log.close()
	long := openLog(t, maxFileSize)
	long.write(containerlog.Stdout, []byte(strings.Repeat("x", 5*containerlog.MaxPart)+"yz\n"))
	long.close()
	for _, test := range []struct {
		path            string
		lines, maxBytes int
		want            string
	}{
		{log.path, 3, 100, "two\nthree\nend"},
		{log.path, 9, 100, "one\ntwo\nthree\nend"},
		{log.path, 9, 6, "ee\nend"},
		{long.path, 1, 5, "xxyz\n"},
		{log.path + "-missing", 1, 5, ""},
	} {
		if got, _ := containerlog.Tail(test.path, test.lines, test.maxBytes); got != test.want {
			t.Errorf("%d lines and %d bytes: got %q, want %q", test.lines, test.maxBytes, got, test.want)
		}
	}
}
