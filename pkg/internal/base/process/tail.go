package process

import (
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
)

// maxTail is how many bytes from the end of a log are looked at.
const maxTail = 64 << 10

// Tail returns the last lines of a log, with no final newline, out of its last
// 64 KiB. It serves error messages, so a log that cannot be read gives "".
func Tail(path string, lines int) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	data, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-maxTail), maxTail))
	return lastLines(data, lines)
}

func lastLines(data []byte, count int) string {
	lines := strings.Split(strings.TrimRight(string(data), "\r\n"), "\n")
	if len(data) >= maxTail && len(lines) > 1 {
		lines = lines[1:] // Its beginning may have been cut off.
	}
	return strings.Join(lines[len(lines)-min(max(count, 0), len(lines)):], "\n")
}

// recorder passes a child's output to its log and remembers the end of it.
type recorder struct {
	log io.Writer

	mu   sync.Mutex
	last []byte
}

// Write never fails: a log on a full disk must not block or kill the child.
func (r *recorder) Write(p []byte) (int, error) {
	_, _ = r.log.Write(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = append(r.last, p...)
	r.last = r.last[max(0, len(r.last)-maxTail):]
	return len(p), nil
}

// noise matches a usage text or a goroutine dump, which would push the exit reason out of
// the log tail. The reason comes before it, or after it on a line that starts with "Error: ".
var noise = regexp.MustCompile(`(?ms)^(?:Usage:|goroutine \d+ [^\n]*\]:)$.*?(^Error: |\z)`)

func (r *recorder) tail(lines int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return lastLines(noise.ReplaceAll(r.last, []byte("$1")), lines)
}
