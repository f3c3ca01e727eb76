package console

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
)

// These are a kubelet's defaults for containerLogMaxSize and containerLogMaxFiles.
const (
	maxFileSize = 10 << 20
	maxFiles    = 5
)

// logWriter writes one run's output in CRI's format, and rotates the file.
// It drops what it cannot write, so that a full disk does not block the container.
type logWriter struct {
	path    string
	maxSize int64
	now     func() time.Time

	mu        sync.Mutex
	file      *os.File
	size      int64
	rotations int
	// unfinished holds each stream's text after its last line break.
	unfinished map[string][]byte
	// midLine is set while the file ends with a part of a line.
	midLine bool
	encoded []byte
}

func newLogWriter(path string, maxSize int64, now func() time.Time) (*logWriter, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	containerlog.Remove(path)
	file, err := createLog(path)
	return &logWriter{path: path, maxSize: maxSize, now: now, file: file, unfinished: map[string][]byte{}}, err
}

func createLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
}

// write keeps the start of a line until its end arrives, or until it fills a part.
func (l *logWriter) write(stream string, text []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, all := l.now(), append(l.unfinished[stream], text...)
	rest := all
	for {
		length := bytes.IndexByte(rest[:min(len(rest), containerlog.MaxPart+1)], '\n') + 1
		if length == 0 && len(rest) <= containerlog.MaxPart {
			break
		} else if length == 0 {
			length = containerlog.MaxPart
		}
		l.add(now, stream, rest[:length])
		rest = rest[length:]
	}
	l.unfinished[stream] = append(all[:0], rest...)
	l.flush()
}

func (l *logWriter) add(at time.Time, stream string, text []byte) {
	// A line stays in one file, unless it would make that a tenth too large.
	if size := l.size + int64(len(l.encoded)); size >= l.maxSize && (!l.midLine || size >= l.maxSize+l.maxSize/10) {
		l.flush()
		if l.rotate() != nil {
			return
		}
	}
	l.encoded, l.midLine = containerlog.Append(l.encoded, at, stream, text), text[len(text)-1] != '\n'
}

func (l *logWriter) flush() {
	if len(l.encoded) == 0 {
		return
	}
	if _, err := l.file.Write(l.encoded); err != nil {
		_ = l.file.Truncate(l.size) // Half a line would spoil the next one.
	} else {
		l.size += int64(len(l.encoded))
	}
	l.encoded = l.encoded[:0]
}

// rotate links and then renames, so that a reader finds a file at the path at all times.
func (l *logWriter) rotate() error {
	rotated, next := containerlog.RotatedName(l.path, l.rotations+1), l.path+".next"
	file, err := createLog(next)
	if err != nil {
		return err
	}
	if os.Link(l.path, rotated) != nil {
		err = os.Rename(l.path, rotated) // Some file systems have no hard links.
	}
	if err = errors.Join(err, os.Rename(next, l.path)); err != nil {
		return errors.Join(err, file.Close())
	}
	_ = l.file.Close()
	l.file, l.size = file, 0
	l.rotations++
	_ = os.Remove(containerlog.RotatedName(l.path, l.rotations-maxFiles+1)) // At first there is none.
	return nil
}

func (l *logWriter) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, stream := range []string{containerlog.Stdout, containerlog.Stderr} {
		if text := l.unfinished[stream]; len(text) > 0 {
			l.add(l.now(), stream, text)
		}
	}
	l.flush()
	_ = l.file.Close()
	l.unfinished, l.encoded = map[string][]byte{}, nil
}
