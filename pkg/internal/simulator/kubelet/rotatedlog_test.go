package kubelet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
)

// rotating is a log that a test writes and rotates.
type rotating struct {
	t         *testing.T
	path      string
	rotations int
}

func newRotating(t *testing.T, content string) *rotating {
	return &rotating{t: t, path: writeLog(t, content).path}
}

func (r *rotating) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rotating) add(content string) {
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND, 0)
	r.check(err)
	_, err = file.WriteString(content)
	r.check(err)
	r.check(file.Close())
}

func (r *rotating) rotate(content string) {
	r.rotations++
	r.check(os.Rename(r.path, containerlog.RotatedName(r.path, r.rotations)))
	r.check(os.WriteFile(r.path, []byte(content), 0o600))
}

func TestTailOfARotatedLogCountsWholeLines(t *testing.T) {
	part := strings.Repeat("x", containerlog.MaxPart)
	files := newRotating(t, criLine("one")+criLine("two"))
	files.rotations = 8 // 10 sorts before 9 as text.
	files.rotate(strings.Repeat("2030-01-01T00:00:00Z stdout P "+part+"\n", 9) + criLine("long"))
	files.rotate(criLine("four") + "2030-01-01T00:00:00Z stdout F half wri")
	lines := []string{"one\n", "two\n", strings.Repeat(part, 9) + "long\n", "four\n"}
	for count := range 6 {
		log, err := openRotatedLog(files.path, new(int64(count)))
		files.check(err)
		var out strings.Builder
		files.check(log.drain(showIn(&out)))
		log.close()
		if want := strings.Join(lines[max(len(lines)-count, 0):], ""); out.String() != want {
			t.Errorf("%d lines: got %d bytes, %.20q; want %d, %.20q", count, out.Len(), &out, len(want), want)
		}
	}
}

func TestFollowAcrossRotations(t *testing.T) {
	files := newRotating(t, criLine("1"))
	// One is made each time that the reader has caught up, and the run ends with the last.
	changes := []func(){
		func() { files.add(criLine("2")); files.rotate(criLine("3")) },
		func() { files.rotate(criLine("4")); files.rotate(criLine("5")) },
		// The middle of a rotation, when the file has both names.
		func() { files.check(os.Link(files.path, containerlog.RotatedName(files.path, 4))) },
		func() {
			files.check(os.Remove(containerlog.RotatedName(files.path, 4)))
			files.rotate(criLine("6"))
			for _, name := range containerlog.Rotated(files.path) {
				files.check(os.Remove(name))
			}
			files.rotate(criLine("7"))
		},
		func() { files.add(criLine("8")); files.check(os.RemoveAll(filepath.Dir(files.path))) },
	}
	log, err := openRotatedLog(files.path, nil)
	files.check(err)
	defer log.close()
	var out strings.Builder
	files.check(log.follow(t.Context(), func() bool { return len(changes) == 0 }, showIn(&out), func() {
		changes[0]()
		changes = changes[1:]
	}))
	if want := "1\n2\n3\n4\n5\n6\n7\n8\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
