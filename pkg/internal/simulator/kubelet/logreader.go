package kubelet

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

const (
	// followPeriod is how often a followed file is polled. The kubelet's own reader takes an inotify
	// instance for each client, of which a user commonly has 128, and it does not notice a truncation.
	followPeriod = 200 * time.Millisecond
	// markSize is how many of the last bytes read must be unchanged for a file to count as not rewritten.
	markSize = 1024
	// firstTailWindow is how far from the end the search for the last lines starts.
	firstTailWindow = 64 << 10
)

// logReader is a position in a log file.
type logReader struct {
	logFile
	file   *os.File
	offset int64
	// mark is the text that ended at offset when it was read.
	mark string
	// joinsParts makes the parts of a long line count as one line. kwok counts each.
	joinsParts bool
}

// open starts before the last tail lines, or at the beginning if tail is nil or negative. The caller must close the reader.
func (f logFile) open(tail *int64) (*logReader, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil, f.unreadable(err)
	}
	r := &logReader{logFile: f, file: file}
	if err = r.checkStart(); err == nil && tail != nil && *tail >= 0 {
		_, err = r.seekTail(*tail)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *logReader) close() { _ = r.file.Close() }

// checkStart rejects a file that is not a log. Its error quotes no content, as the path may name any file of the host.
func (r *logReader) checkStart() error {
	line, err := bufio.NewReader(io.NewSectionReader(r.file, 0, maxFirstLine+1)).ReadString('\n')
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return r.unreadable(err)
	case line == "":
		return nil
	}
	return r.checkFirstLine(line)
}

// scan visits each line from an offset to the file's present end. Only the last may lack its line end.
func (r *logReader) scan(offset int64, visit func(offset int64, raw string) error) error {
	info, err := r.file.Stat()
	if err != nil {
		return r.unreadable(err)
	}
	lines := bufio.NewReader(io.NewSectionReader(r.file, offset, max(info.Size()-offset, 0)))
	for err == nil {
		var raw string
		if raw, err = lines.ReadString('\n'); err != nil && !errors.Is(err, io.EOF) {
			return r.unreadable(err)
		} else if raw == "" {
			break
		}
		if err := visit(offset, raw); err != nil {
			return err
		}
		offset += int64(len(raw))
	}
	return nil
}

// seekTail counts only the lines that would be shown. It returns how many of count the file lacks.
func (r *logReader) seekTail(count int64) (missing int64, err error) {
	size, err := r.file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, r.unreadable(err)
	}
	missing = count
	for window, from := int64(firstTailWindow), size; from > 0; window *= 4 {
		from = max(size-window, 0)
		var starts []int64
		end, midLine := from, from > 0
		if err := r.scan(from, func(offset int64, raw string) error {
			if r.joinsParts && !strings.HasSuffix(raw, "\n") {
				return nil // It is being written.
			}
			// A window may begin within a line.
			if line, fits := containerlog.Parse(raw); fits && (offset > from || from == 0) {
				if !r.joinsParts || !midLine {
					starts = append(starts, offset)
				}
				midLine = !strings.HasSuffix(line.Text, "\n")
			}
			end = offset + int64(len(raw))
			return nil
		}); err != nil {
			return 0, err
		}
		if missing = count - int64(len(starts)); missing <= 0 {
			r.offset = append(starts, end)[-missing]
			r.mark = r.before(min(r.offset, markSize))
			return 0, nil
		}
	}
	return missing, nil
}

// before returns the bytes that end at the offset, or fewer if the file has shrunk.
func (r *logReader) before(length int64) string {
	text := make([]byte, length)
	count, _ := r.file.ReadAt(text, r.offset-length) // The next scan reports a failure.
	return string(text[:count])
}

// drain shows the new lines, or all if the file was rewritten. It shows an unfinished line only if isLast is set.
func (r *logReader) drain(isLast bool, show func(containerlog.Line) error) error {
	if r.before(int64(len(r.mark))) != r.mark {
		r.offset, r.mark = 0, ""
	}
	return r.scan(r.offset, func(offset int64, raw string) error {
		if raw[len(raw)-1] != '\n' && !isLast {
			return nil
		}
		if offset == 0 {
			if err := r.checkFirstLine(raw); err != nil {
				return err
			}
		}
		r.offset, r.mark = offset+int64(len(raw)), raw[max(len(raw)-markSize, 0):]
		if line, fits := containerlog.Parse(raw); fits {
			return show(line)
		}
		return nil
	})
}

// follow shows lines until the stream or the container has ended. It calls caughtUp before each wait.
func (r *logReader) follow(s *stream, container string, show func(containerlog.Line) error, caughtUp func()) error {
	for {
		status, _ := statusOf(s.pod.Load(), container)
		ended, replaced := s.ctx.Err() != nil || status.State.Terminated != nil, r.isReplaced()
		if err := r.drain(ended || replaced, show); err != nil || ended {
			return err
		}
		if replaced {
			file, err := os.Open(r.path)
			if err != nil {
				return r.unreadable(err)
			}
			r.close()
			r.file, r.offset, r.mark = file, 0, ""
			continue
		}
		caughtUp()
		interrupt.Sleep(s.ctx, followPeriod)
	}
}

// isReplaced reports whether the path names another regular file by now.
func (r *logReader) isReplaced() bool {
	named, err := os.Stat(r.path)
	if err != nil || !named.Mode().IsRegular() {
		return false
	}
	opened, err := r.file.Stat()
	return err == nil && !os.SameFile(named, opened)
}
